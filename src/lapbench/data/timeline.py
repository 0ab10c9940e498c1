"""What is known of an operation's time: its phases, and the intervals that do not count."""

from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.data.tables import plain_name, read_table

KINDS = ("excluded", "takeover")
Intervals = list[tuple[float, float]]


def read_phases(path: Path) -> pd.Series:
    """Cholec80's `Frame` and `Phase`. Returns the phase that starts at each frame number."""
    table = read_table(path, ["frame", "phase"])
    frames = table.numbers("frame", whole=True).astype(int)
    table.refuse(frames.duplicated(), "is listed twice", "frame")
    phases = table.text("phase").set_axis(frames).sort_index()
    return phases[phases != phases.shift()]


def find_phases(path: Path, cases: list[str]) -> dict[str, pd.Series]:
    """From a folder of files named `CASE-phase.txt` or `.csv`, or from one file."""
    files = (
        [file for file in sorted(path.iterdir()) if file.stem.lower().endswith("-phase")] if path.is_dir() else [path]
    )
    named = {file.stem[: -len("-phase")]: file for file in files}
    if len(cases) == 1 and not path.is_dir():
        named = {cases[0]: path}
    if not set(named) & set(cases):
        raise UserError(f"{path}: has no phases of these cases; name each file like {cases[0]}-phase.txt")
    return {case: read_phases(file) for case, file in named.items() if case in cases}


def read_intervals(path: Path) -> pd.DataFrame:
    """`case, start_s, end_s, kind`. `excluded` time is not looked at; a `takeover` is left out of the APMs."""
    table = read_table(path, ["case", "start_s", "end_s", "kind"])
    rows = pd.DataFrame({"case": table.text("case"), "kind": table.text("kind").map(plain_name)})
    rows = rows.assign(start_s=table.seconds("start_s"), end_s=table.seconds("end_s"))
    table.refuse(~rows["kind"].isin(KINDS), f"is not {' or '.join(KINDS)}", "kind")
    table.refuse(rows["end_s"] <= rows["start_s"], "the interval does not end after it starts")
    return rows


def intervals_of(rows: pd.DataFrame, case: str, *kinds: str) -> Intervals:
    own = rows[(rows["case"] == case) & rows["kind"].isin(kinds)]
    return sorted(zip(own["start_s"].tolist(), own["end_s"].tolist(), strict=True))
