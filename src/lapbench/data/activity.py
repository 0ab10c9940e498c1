"""Activity: what goes on in each second of an operation, such as the tools in view and the phase.

A case's signals are a table with one row for each second from 0, and one column of floats for each signal. NaN means
unknown. A column of text, such as `phase`, becomes one 0-or-1 signal for each of its values: `phase=preparation`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.params import Section
from lapbench.data.tables import MISSING, Table, plain_name, read_table

Source = Literal["people", "model"]
Inputs = Literal["auto", "frames", "activity", "both"]

CHOLEC80_FPS = 25
MAX_SECONDS = 24 * 3600
# Signals are kept as 16-bit floats, beside the frames' tokens.
LARGEST_VALUE = 60_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
NOT_SIGNALS = ("case", "time_s", "frame", "source")
YES_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}


class ActivityParams(Section):
    source: Source | None
    signals: list[str] | None


@dataclass(frozen=True)
class Activity:
    """One case's signals."""

    path: Path
    signals: pd.DataFrame
    source: Source | None
    """Who made them, where the file says so."""
    duration_s: float
    """Up to one step after the last row."""
    further_paths: tuple[Path, ...] = ()


def _column(table: Table, name: str) -> pd.DataFrame:
    """The signals that one column gives, by line."""
    cells = table.cells[name]
    cells = cells.str.lower().map(YES_NO).fillna(cells)
    known = ~cells.isin(MISSING)
    numeric = cells[known].str.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", case=False)
    if name == "phase" or (known.any() and numeric.mean() < 0.5):
        values = pd.get_dummies(cells[known].map(signal_name), prefix=name, prefix_sep="=", dtype=float)
        return values.reindex(cells.index)
    numbers = Table(table.path, cells.to_frame()).numbers(name, optional=True)
    table.refuse(numbers.abs() > LARGEST_VALUE, f"is beyond ±{LARGEST_VALUE}; use a larger unit", name)
    return numbers.to_frame(name)


def signal_name(text: str) -> str:
    """`SpecimenBag` and `Specimen bag` as `specimen_bag`."""
    return plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text))


def _by_second(table: Table, time_s: pd.Series) -> pd.DataFrame:
    """The mean of each second's rows. A second with no row keeps the row before it."""
    table.refuse(time_s.duplicated(), "has a time that is listed twice")
    table.refuse((time_s < 0) | (time_s > MAX_SECONDS), "has a time outside 0 to 24 hours; times count in seconds")
    columns = [_column(table, name) for name in table.cells if name not in NOT_SIGNALS]
    if not columns:
        raise UserError(f"{table.path}: has no column of signals, such as grasper or phase")
    rows = pd.concat(columns, axis=1).set_axis(time_s).sort_index()
    second = np.floor(rows.index + 1e-6).astype(int)
    seconds = range(second.max() + 1)
    held = rows.set_axis(second)[~second.duplicated(keep="last")].reindex(seconds, method="ffill")
    held.loc[second.unique()] = rows.groupby(second).mean()
    return held


def _from_table(table: Table) -> Activity:
    source = None
    if "source" in table.cells:
        sources = table.text("source").map(plain_name)
        table.refuse(~sources.isin(["people", "model"]), "is not people or model", "source")
        table.refuse(sources != sources.iloc[0], "differs from the first row's", "source")
        source = sources.iloc[0]
    time_s = table.seconds("time_s")
    step_s = min(1.0, float(np.median(np.diff(np.sort(time_s))))) if len(time_s) > 1 else 1.0
    return Activity(table.path, _by_second(table, time_s), source, float(time_s.max()) + step_s)


def read_activity(path: Path) -> Activity:
    """A table of one case: `time_s`, and a column for each signal."""
    table = read_table(path, ["time_s"])
    if "case" in table.cells and table.cells["case"].nunique() > 1:
        raise UserError(f"{path}: holds several cases; name such a table activity.csv, in the data folder itself")
    return _from_table(table)


def _read_cholec80(tools_file: Path, phases_file: Path) -> Activity:
    def by_second(table: Table) -> pd.DataFrame:
        return _by_second(table, table.numbers("frame", whole=True) / CHOLEC80_FPS)

    signals = by_second(read_table(tools_file, ["frame"])).rename(columns={"specimenbag": "specimen_bag"})
    if phases_file.exists():
        # The release lists every frame, and some copies only the changes. Both give the phase at each whole second.
        table = read_table(phases_file, ["frame", "phase"])
        phases = table.text("phase").set_axis(table.numbers("frame", whole=True)).sort_index()
        table.refuse(table.cells["frame"].duplicated(), "is listed twice", "frame")
        at_seconds = phases.reindex(signals.index * CHOLEC80_FPS, method="ffill").set_axis(signals.index)
        signals = signals.join(_column(Table(phases_file, at_seconds.fillna("").to_frame("phase")), "phase"))
    return Activity(tools_file, signals, "people", float(len(signals)), (phases_file,))


def _tables_in(folder: Path) -> list[Path]:
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return [file for file in files if file.suffix.lower() in TABLE_SUFFIXES and not file.name.startswith((".", "~$"))]


def find_activity(folder: Path) -> dict[str, Callable[[], Activity]]:
    """For each case that has activity in a data folder, a function that reads it.

    It may lie in `activity/CASE.csv`, in one `activity.csv` with a column `case`, or in Cholec80's folders.
    """
    found: list[tuple[str, Callable[[], Activity]]] = []
    for file in _tables_in(folder / "activity"):
        found.append((file.stem, partial(read_activity, file)))
    for file in _tables_in(folder / "tool_annotations"):
        case = file.stem.removesuffix("-tool")
        found.append((case, partial(_read_cholec80, file, folder / "phase_annotations" / f"{case}-phase.txt")))
    for file in _tables_in(folder):
        if file.stem.lower() == "activity":
            table = read_table(file, ["case", "time_s"])
            for case, cells in table.cells.groupby(table.text("case")):
                found.append((case, partial(_from_table, Table(file, cells))))
    cases = pd.Series([case for case, _ in found], dtype=object)
    if cases.duplicated().any():
        raise UserError(f"{folder}: has two tables of activity for {some(cases[cases.duplicated()])}; keep one")
    return dict(found)


def column_of(signal: str) -> str:
    """The column of the table that a signal comes from."""
    return signal.partition("=")[0]


def with_signals(signals: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    """Exactly the wanted signals. A phase that a case never reaches is 0; a column that it lacks is unknown."""
    chosen = signals.reindex(columns=list(wanted))
    for name in set(wanted) - set(signals):
        siblings = [other for other in signals if "=" in other and column_of(other) == column_of(name)]
        if siblings:
            chosen[name] = 0 * signals[siblings[0]]
    return chosen


def at_samples(
    signals: pd.DataFrame, start_s: float, count: int, fps: float, excluded_s: Sequence[tuple[float, float]]
) -> np.ndarray:
    """(samples, signals) float16: the second of each of the first `count` frames sampled from `start_s` on.

    There are fewer rows if the table ends first. Excluded time is unknown.
    """
    seconds = int(start_s) + np.floor(np.arange(count) / fps + 1e-6).astype(int)
    seconds = seconds[seconds < len(signals)]
    values = signals.to_numpy(np.float16)[seconds]
    for begin_s, end_s in excluded_s:
        values[(seconds + 1 > begin_s) & (seconds < end_s)] = np.nan
    return values


def activity_of_tracks(tracks: pd.DataFrame, tools: Sequence[str]) -> pd.DataFrame:
    """One case's box table as a table of activity. No value looks past its own second.

    Each tool's signal is how many of it are in view, as a mean over the second's frames. `tip_speed` is the mean
    speed of the tracked tips in the picture, in picture widths per second.
    """
    tracks = tracks.sort_values("time_s").assign(second=lambda rows: rows["time_s"].astype(int))
    frames = tracks.groupby("second")["frame"].nunique()
    in_view = pd.crosstab(tracks["second"], tracks["tool"]).reindex(index=frames.index, columns=tools, fill_value=0)
    table = in_view.div(frames, axis=0)
    boxes = tracks.dropna(subset=["tool", "track"])
    tips = pd.DataFrame({"x": (boxes["x1"] + boxes["x2"]) / 2, "y": (boxes["y1"] + boxes["y2"]) / 2})
    if {"tip_x", "tip_y"} <= set(boxes):
        tips = pd.DataFrame({"x": boxes["tip_x"], "y": boxes["tip_y"]}).astype(float).fillna(tips)
    steps = tips.assign(time_s=boxes["time_s"]).groupby(boxes["track"]).diff()
    speed = (np.hypot(steps["x"], steps["y"]) / boxes["width"] / steps["time_s"]).where(steps["time_s"] <= 1 + 1e-3)
    table["tip_speed"] = speed.groupby(boxes["second"]).mean()
    table = table.reindex(range(frames.index.max() + 1))
    return table.rename_axis(index="time_s", columns=None).reset_index().assign(source="model")
