"""What is known of an operation's time: its phases, and the intervals that do not count."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lapbench.core.account import Account
from lapbench.core.errors import UserError, some
from lapbench.core.naming import footage_names, loose_name
from lapbench.core.progress import say
from lapbench.data.tables import plain_name, read_table

if TYPE_CHECKING:
    from lapbench.video.recordings import Recording

KINDS = ("excluded", "takeover")
Intervals = list[tuple[float, float]]


def _check_phase_frames(frames: pd.Series, recording: "Recording", path: Path) -> None:
    timing = recording.timing()
    count = len(timing.times_s)
    frames_a_second = count / timing.duration_s
    if frames.max() > count + frames_a_second:
        raise UserError(f"{path}: names frame {frames.max()}, but {recording.path} has only {count} frames")
    lists_every_number = len(frames) > 2 and len(frames) == frames.max() - frames.min() + 1
    if lists_every_number and frames_a_second > 2 and abs(len(frames) - timing.duration_s) <= 1.5:
        raise UserError(
            f"{path}: has a row for each second of {recording.path}, but its Frame column must count the video's "
            f"frames, {frames_a_second:.3g} a second"
        )


def read_phases(path: Path, recording: "Recording | None" = None) -> pd.Series:
    """Cholec80's `Frame` and `Phase`, held against the video if there is one. Returns the phase by its first frame."""
    table = read_table(path, ["frame", "phase"])
    frames = table.numbers("frame", whole=True).astype(int)
    table.refuse(frames.duplicated(), "is listed twice", "frame")
    table.refuse(frames < 0, "is negative", "frame")
    if recording is not None and not recording.stills:
        _check_phase_frames(frames, recording, path)
    phases = table.text("phase").set_axis(frames).sort_index()
    return phases[phases != phases.shift()]


def find_phases(path: Path, cases: list[str], footage: Mapping[str, "Recording"] | None = None) -> dict[str, pd.Series]:
    """From a folder of files named `CASE-phase.txt` or `.csv`, or from one file."""
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if file.stem.lower().endswith("-phase")]
    stems = {file.stem[: -len("-phase")]: file for file in files}
    named = {case: stems[stem] for stem, case in footage_names(stems, cases).items()}
    if len(cases) == 1 and not path.is_dir():
        named = {cases[0]: path}
    without = [case for case in cases if case not in named]
    for stem in set(named) - set(cases):
        for case in without:
            if loose_name(stem) == loose_name(case):
                raise UserError(f"{named[stem]}: is named after no case; did you mean {case}?")
    if len(without) == len(cases):
        raise UserError(f"{path}: has no phases of these cases; name each file like {cases[0]}-phase.txt")
    if without:
        say(f"{path}: has no phases of {some(without)}.")
    return {case: read_phases(file, (footage or {}).get(case)) for case, file in named.items() if case in cases}


def read_intervals(path: Path, account: Account | None = None) -> pd.DataFrame:
    """`case, kind, start_s, end_s`. `excluded` time is not looked at; a `takeover` is left out of the APMs."""
    table = read_table(path, ["case", "start_s", "end_s", "kind"], may_be_empty=True)
    kinds = table.text("kind").map(plain_name).replace({"exclude": "excluded", "take_over": "takeover"})
    rows = pd.DataFrame({"case": table.text("case"), "kind": kinds})
    rows = rows.assign(start_s=table.seconds("start_s"), end_s=table.seconds("end_s"))
    table.refuse(~rows["kind"].isin(KINDS), f"is not {' or '.join(KINDS)}", "kind")
    table.refuse(rows["end_s"] <= rows["start_s"], "the interval does not end after it starts")
    table.account_for(rows.columns, account)
    if account is not None:
        for kind, alike in rows.groupby("kind"):
            total_s = (alike["end_s"] - alike["start_s"]).sum()
            account.understood(path, f"{len(alike)} {kind} intervals, of {total_s:g} s in all")
    return rows


def intervals_of(rows: pd.DataFrame, case: str, *kinds: str) -> Intervals:
    """One case's intervals of these kinds, as (start, end) in seconds, in order."""
    chosen = rows[(rows["case"] == case) & rows["kind"].isin(kinds)]
    return sorted(zip(chosen["start_s"].tolist(), chosen["end_s"].tolist(), strict=True))
