"""A person's corrections of the tracks: a small table of their own, laid over the untouched results.

A correction names its track by a time, a place and a tool, never by its number, so that it outlives a new analysis.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from lapbench.analysis.ledger import Entry, Ledger
from lapbench.data.boxes import BOX, FRAME, IDENTITIES, ToolName
from lapbench.report.text import clock

FILE = "corrections.csv"
# How far in time a track may be from where a correction met it, as after an analysis at another frame rate.
NEAR_S = 0.6
# Marks the rows that a person has looked at, which are no longer doubtful.
CHECKED = "checked"

Action = Literal["delete", "rename", "merge", "split", "confirm", "exclude"]


class Correction(Entry):
    """Acts on one track from `start_s` up to `end_s`. `exclude` leaves that time out for all tracks."""

    action: Action
    start_s: float
    end_s: float
    tool: ToolName | None = None
    time_s: float | None = None
    x: float | None = None
    y: float | None = None
    """The track is the one of this tool whose box holds x, y (in pixels) at `time_s`."""
    new_tool: ToolName | None = None
    """The new name, or the tool of the track that this one is merged into."""
    into_time_s: float | None = None
    into_x: float | None = None
    into_y: float | None = None

    @model_validator(mode="after")
    def be_complete(self) -> Self:
        needed = [] if self.action == "exclude" else ["tool", "time_s", "x", "y"]
        needed += {"rename": ["new_tool"], "merge": ["new_tool", "into_time_s", "into_x", "into_y"]}.get(
            self.action, []
        )
        missing = [name for name in needed if getattr(self, name) in (None, "")]
        if missing:
            raise ValueError(f"{self.action} needs {', '.join(missing)}")
        if self.end_s <= self.start_s:
            raise ValueError("the stretch does not end after it starts")
        return self

    def sentence(self) -> str:
        """What it does, for a reader."""
        deeds = {
            "delete": f"Deleted the {self.tool}",
            "rename": f"Renamed the {self.tool} to {self.new_tool}",
            "merge": f"Merged the {self.tool} into the {self.new_tool}",
            "split": f"Split off the {self.tool}",
            "confirm": f"Confirmed the {self.tool}",
            "exclude": "Excluded the time",
        }
        return f"{deeds[self.action]} from {clock(self.start_s)} to {clock(self.end_s)}".replace("_", " ")


def corrections_in(out: Path) -> Ledger[Correction]:
    """The corrections of all cases in an analysis's folder."""
    return Ledger(out / FILE, Correction)


@dataclass(frozen=True)
class Corrected:
    """A case after its corrections."""

    tracks: pd.DataFrame
    """The box table, with a further column `checked`."""
    excluded_s: list[tuple[float, float]]
    applied: list[Correction]
    unmatched: list[Correction]
    """Those whose track is not there, as after a new analysis. They change nothing."""


class _Editor:
    """One case's tracks as arrays. A row whose track is NaN is deleted or was never linked."""

    def __init__(self, tracks: pd.DataFrame) -> None:
        self.time_s = tracks["time_s"].to_numpy(float)
        self.frame = tracks["frame"].to_numpy()
        self.corners = tracks[BOX].to_numpy(float)
        self.track = tracks["track"].astype("Float64").to_numpy(float, na_value=np.nan, copy=True)
        self.tool = tracks["tool"].to_numpy(object, copy=True)
        self.deleted = np.zeros(len(tracks), bool)
        self.checked = np.zeros(len(tracks), bool)
        self.last_number = np.nanmax(self.track, initial=0)

    def find(self, tool: str | None, time_s: float | None, x: float | None, y: float | None) -> float | None:
        """The track of this tool with a box around the point, nearest in time and then in place."""
        point = np.array([x, y], float)
        apart_s = np.abs(self.time_s - time_s)
        rows = np.flatnonzero((apart_s <= NEAR_S) & ~np.isnan(self.track))
        low, high = self.corners[rows, :2], self.corners[rows, 2:]
        fits = (self.tool[rows] == tool) & (low - 1 <= point).all(axis=1) & (point <= high + 1).all(axis=1)
        if not fits.any():
            return None
        apart_px = np.linalg.norm((low + high) / 2 - point, axis=1)
        best = np.lexsort((apart_px[fits], apart_s[rows[fits]].round(3)))[0]
        return float(self.track[rows[fits][best]])

    def _delete(self, rows: np.ndarray) -> None:
        self.deleted |= rows
        self.track[rows] = np.nan

    def _split_off(self, rows: np.ndarray) -> None:
        self.last_number += 1
        self.track[rows] = self.last_number

    def apply(self, correction: Correction) -> bool:
        """False, with nothing changed, if a track that it names is not there."""
        track = self.find(correction.tool, correction.time_s, correction.x, correction.y)
        whole = self.track == track
        rows = whole & (correction.start_s <= self.time_s) & (self.time_s < correction.end_s)
        if not rows.any():
            return False
        if correction.action == "delete":
            self._delete(rows)
        elif correction.action == "confirm":
            self.checked |= rows
        elif correction.action == "split":
            self._split_off(rows)
        elif correction.action == "rename":
            if rows.sum() < whole.sum():  # A track has one tool.
                self._split_off(rows)
            self.tool[rows] = correction.new_tool
        else:
            into = self.find(correction.new_tool, correction.into_time_s, correction.into_x, correction.into_y)
            if into is None or into == track:
                return False
            twice = rows & np.isin(self.frame, self.frame[self.track == into])
            self.track[rows] = into
            self.tool[rows] = correction.new_tool
            self._delete(twice)
        return True


def apply_corrections(tracks: pd.DataFrame, corrections: list[Correction]) -> Corrected:
    """Applies one case's corrections in order. A frame that loses its last box stays, as a frame with no tool."""
    editor = _Editor(tracks)
    excluded_s, applied, unmatched = [], [], []
    for correction in corrections:
        if correction.action == "exclude":
            excluded_s.append((correction.start_s, correction.end_s))
            applied.append(correction)
        elif editor.apply(correction):
            applied.append(correction)
        else:
            unmatched.append(correction)
    edited = tracks.assign(track=pd.array(editor.track, "Int64"), tool=editor.tool, **{CHECKED: editor.checked})
    # The tracker's other kinds of identity would contradict the corrected one.
    edited = edited.drop(columns=[name for name in IDENTITIES.values() if name != "track"], errors="ignore")
    lost_all = editor.deleted & ~np.isin(editor.frame, editor.frame[~editor.deleted])
    keep = ~editor.deleted | (lost_all & ~edited["frame"].duplicated())
    for name in edited.columns.difference([*FRAME, "run", CHECKED]):
        column = edited[name].astype("boolean") if edited[name].dtype == bool else edited[name]
        edited[name] = column.mask(editor.deleted)
    return Corrected(edited[keep].reset_index(drop=True), excluded_s, applied, unmatched)
