"""What `lapbench check` finds by trying each scale's split on the cases that are long enough."""

from pathlib import Path

from lapbench.core.errors import Problems, some
from lapbench.core.files import read_json
from lapbench.data.inventory import Inventory
from lapbench.data.splits import SplitParams, split_scale
from lapbench.difficulty.settings import FramesParams
from lapbench.study import paths


def try_splits(root: Path, found: Inventory, split: SplitParams, frames: FramesParams, problems: Problems) -> list[str]:
    """Returns a line for each case that is too short for the windows, and for each grade that is too rare."""
    windows_s = frames.w_max * frames.window_s
    graded = set(found.ratings["case"])
    # The last sample is one step before the last window's end, and needs a frame at or after it.
    short = found.records.too_short(graded, windows_s - 1 / frames.fps + 1e-3)
    lines = [
        f"{found.catalog.cases[case].name}: is too short, and will be left out: it lasts {length_s:.0f} s, and "
        f"{frames.w_max} windows of {frames.window_s:g} s need {windows_s:g} s."
        for case, length_s in short.items()
    ]
    if graded and len(short) == len(graded):
        problems.add(
            f"all graded cases are too short ({some(found.catalog.cases[case].name for case in short)}); lower "
            f"frames.w_max or frames.window_s to at most {max(short.values()):.0f} s together"
        )
        return lines
    cases = found.graded[["case", "video", "key", "group"]]
    for scale, ratings in found.ratings[~found.ratings["case"].isin(short)].groupby("scale"):
        with problems.gather():
            ledger_file = root / paths.split_ledger(scale)
            ledger = read_json(ledger_file) if ledger_file.exists() else {}
            outcome = found.records.wanted.outcomes.get(scale)
            table = split_scale(ratings, cases, split, scale, ledger, found.records.lists, outcome)
            rare = table[table["part"] == "rare"].groupby("grade").size()
            lines += [
                f"{scale}: grade {grade} is too rare to split, with {count} cases." for grade, count in rare.items()
            ]
    return lines
