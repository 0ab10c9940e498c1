"""One case's tracks under review: what the page shows of them, and its edits as corrections."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from lapbench.analysis.corrections import Action, Corrected, Correction, apply_corrections, corrections_in
from lapbench.analysis.doubts import REASONS, find_doubts
from lapbench.analysis.store import MOTION, MotionRecord, StoredMotion
from lapbench.analysis.views import figures_of, step_of
from lapbench.core.errors import UserError
from lapbench.core.files import digest
from lapbench.data.boxes import BOX, present
from lapbench.report.case import coverage_text, metric_cards
from lapbench.report.overlay import TRACK_COLOURS, tip_places
from lapbench.report.timeline import left_out_spans, spans, track_names, unseen_time_s
from lapbench.report.trust import why_not_trusted
from lapbench.reviewing.folder import FolderCase

Span = tuple[float, float]


class OutOfDate(UserError):
    """The page that asks for an edit shows other tracks than there now are."""


class Edit(BaseModel):
    """What the page asks for. Tracks go by their numbers in the revision that it shows."""

    model_config = ConfigDict(allow_inf_nan=False)

    revision: str
    action: Action
    track: int | None = None
    start_s: float = 0.0
    end_s: float | None = None
    """None: to the end."""
    new_tool: str | None = None
    into: int | None = None


class TrackLane(NamedTuple):
    """One track on the timeline."""

    number: int
    name: str
    tool: str
    colour: str
    seen: list[Span]
    appearances: list[Span]
    """The same, with the short gaps closed."""


class Moment(NamedTuple):
    """A doubt, in words."""

    track: int
    start_s: float
    end_s: float
    at_s: float
    """Where to look: the end of a leap or a gap, which is where a wrong track is split."""
    text: str


@dataclass(frozen=True)
class Shown:
    """All that the page shows of a case's tracks, but for their points."""

    revision: str
    step_s: float
    end_s: float
    size: tuple[int, int]
    lanes: list[dict[str, object]]
    """Each is a `TrackLane`."""
    left_out: dict[str, list[Span]]
    moments: list[dict[str, object]]
    """Each is a `Moment`."""
    distrust: str | None
    coverage: str
    figures: list[tuple[str, str]]
    corrections: list[str]


def _pairs(table: pd.DataFrame) -> list[Span]:
    return [(start_s, end_s) for start_s, end_s in table[["start_s", "end_s"]].to_numpy(float).round(3).tolist()]


def _anchor(rows: pd.DataFrame, everything: pd.DataFrame) -> tuple[float, float, float]:
    """A time and a place at which a track is easily found again: alone of its kind, and surely detected."""
    rivals = everything.loc[everything["tool"] == rows["tool"].iloc[0], "frame"].value_counts()
    score = rows["score"].fillna(0) if "score" in rows else np.zeros(len(rows))
    row = rows.iloc[np.lexsort((-score, rows["frame"].map(rivals)))[0]]
    return round(row["time_s"], 3), round((row["x1"] + row["x2"]) / 2, 1), round((row["y1"] + row["y2"]) / 2, 1)


class TrackEditor:
    """Keeps up with the files: a new analysis, or a table that was edited by hand, shows at the next call."""

    def __init__(self, out: Path, case: FolderCase) -> None:
        assert case.results and case.trust
        self._case = case
        self._results = case.results
        self._trust = case.trust
        self._ledger = corrections_in(out)
        self._analysed_ns = 0
        self._stored: StoredMotion
        self._rows: pd.DataFrame
        self._shown: Shown | None = None

    def _revision(self, corrections: list[Correction]) -> str:
        analysed_ns = (self._results / MOTION).stat().st_mtime_ns
        if analysed_ns != self._analysed_ns:
            self._stored = StoredMotion.load(self._results, MotionRecord.load(self._results / MOTION))
            self._analysed_ns = analysed_ns
        return digest(analysed_ns, [each.model_dump(include=set(Correction.model_fields)) for each in corrections])

    def _update(self, corrections: list[Correction]) -> Shown:
        revision = self._revision(corrections)
        if self._shown is None or self._shown.revision != revision:
            corrected = apply_corrections(self._stored.tracks, corrections)
            self._shown = self._show(corrected, corrections, revision)
            self._rows = present(corrected.tracks).dropna(subset="track")
        return self._shown

    def _show(self, corrected: Corrected, corrections: list[Correction], revision: str) -> Shown:
        measured = self._stored.measure(corrected.tracks, corrected.excluded_s, by_phase=False)
        apms, frames = measured.apms, measured.frames
        step_s = step_of(apms)
        names = track_names(corrected.tracks)
        lanes = [
            TrackLane(
                number=int(track),
                name=names[track],
                tool=rows["tool"].iloc[0],
                colour=TRACK_COLOURS[track % len(TRACK_COLOURS)],
                seen=_pairs(spans(rows["time_s"], step_s)),
                appearances=_pairs(spans(rows["time_s"], step_s, self._case.params.gap_s)),
            )
            for track, rows in present(corrected.tracks).groupby("track")[["time_s", "tool"]]
        ]
        doubts = find_doubts(corrected.tracks, frames, step_s, self._case.params)
        moments = [
            Moment(
                track=each.track,
                start_s=each.start_s,
                end_s=each.end_s + step_s,
                at_s=each.end_s if each.kind in ("leap", "gap") else each.start_s,
                text=f"{names[each.track]} {REASONS[each.kind]}",
            )
            for each in doubts.moments
        ]
        figures = figures_of(apms)
        cards = metric_cards(apms, figures, {}) if figures else []
        return Shown(
            revision=revision,
            step_s=step_s,
            end_s=float(frames["time_s"].max()) + step_s,
            size=(apms["width"], apms["height"]),
            lanes=[lane._asdict() for lane in lanes],
            left_out={reason: _pairs(rows) for reason, rows in left_out_spans(frames, step_s).groupby("lane")},
            moments=[moment._asdict() for moment in moments],
            distrust=why_not_trusted(apms, self._trust, doubts.share),
            coverage=coverage_text(apms, unseen_time_s(frames, step_s)),
            figures=[(card.label, f"{card.value} {card.unit}".strip()) for card in cards],
            corrections=[
                each.sentence() + (" (not applied: there is no such track now)" if each in corrected.unmatched else "")
                for each in corrections
            ],
        )

    def shown(self) -> Shown:
        """The case with all its corrections."""
        return self._update(self._ledger.of(self._case.name))

    def points(self, start_s: float, end_s: float) -> list[list[float]]:
        """`time_s, track, x1, y1, x2, y2, tip_x, tip_y` of each box between two times, in order of time."""
        if self._shown is None:
            self.shown()
        rows = self._rows[self._rows["time_s"].between(start_s, end_s)]
        places = np.hstack([rows[BOX].to_numpy(float), tip_places(rows)]).round(1)
        return np.hstack([rows[["time_s", "track"]].to_numpy(float), places]).tolist()

    def _correction(self, edit: Edit, step_s: float) -> Correction:
        case = self._case.name
        if edit.action == "exclude":
            return Correction.model_validate({"case": case} | edit.model_dump(include={"action", "start_s", "end_s"}))
        whole = self._rows[self._rows["track"] == (edit.track if edit.track is not None else -1)]
        end_s = np.inf if edit.end_s is None else edit.end_s
        rows = whole[whole["time_s"].between(edit.start_s - step_s / 2, end_s - step_s / 2, "left")]
        if rows.empty:
            raise UserError("That track has no box in that stretch.")
        if edit.action == "split" and len(rows) == len(whole):
            raise UserError("To split a track, put the playhead between its first box and its last.")
        time_s, x, y = _anchor(rows, self._rows)
        values = {
            "case": case,
            "action": edit.action,
            "start_s": round(max(rows["time_s"].min() - step_s / 2, 0), 3),
            "end_s": round(rows["time_s"].max() + step_s / 2, 3),
            "tool": rows["tool"].iloc[0],
            "time_s": time_s,
            "x": x,
            "y": y,
        }
        if edit.action == "rename":
            values["new_tool"] = edit.new_tool
        if edit.action == "merge":
            into = self._rows[self._rows["track"] == (edit.into if edit.into is not None else -1)]
            if into.empty or edit.into == edit.track:
                raise UserError("Choose another track to merge this one into.")
            values["new_tool"] = into["tool"].iloc[0]
            values |= zip(("into_time_s", "into_x", "into_y"), _anchor(into, self._rows), strict=True)
        return Correction.model_validate(values)

    def _checked(self, corrections: list[Correction], revision: str) -> Shown:
        shown = self._update([each for each in corrections if each.case == self._case.name])
        if shown.revision != revision:
            raise OutOfDate("The tracks have changed since this page showed them. Look again, and repeat the edit.")
        return shown

    def edit(self, edit: Edit) -> None:
        """Saves the edit as a correction."""
        with self._ledger.editing() as corrections:
            shown = self._checked(corrections, edit.revision)
            corrections.append(self._correction(edit, shown.step_s))

    def undo(self, revision: str) -> None:
        """Takes back this case's last correction."""
        with self._ledger.editing() as corrections:
            self._checked(corrections, revision)
            places = [place for place, each in enumerate(corrections) if each.case == self._case.name]
            if not places:
                raise UserError("There is no correction to undo.")
            del corrections[places[-1]]
