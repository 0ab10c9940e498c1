"""Compares trackers that linked the same detections, and names the best on the validation cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

import numpy as np
import pandas as pd

from lapbench.data.boxes import IDENTITIES, KEY, has_identities, looked_at, present, usual_step_s
from lapbench.tracking.benchmark import TrackerRun, scorable_truth
from lapbench.tracking.protocol import TrackingParams
from lapbench.tracking.registry import is_control
from lapbench.tracking.scoring import TrackScores, score_tracks

Part = Literal["val", "test"]


@dataclass(frozen=True)
class Entry:
    """One tracker's tracks of the held-out cases at one frame rate."""

    name: str
    rate: float
    tracks: pd.DataFrame
    run: TrackerRun | None
    """None for tracks that were made elsewhere. Those are scored on the test cases only, and are never the best."""

    @classmethod
    def from_file(cls, name: str, tracks: pd.DataFrame, rate: float, detections: pd.DataFrame) -> "Entry":
        """Another group's tracks, on the frames that the study's own trackers were given at `rate`."""
        return cls(f"file:{name}", rate, tracks.merge(looked_at(detections)[KEY], on=KEY), None)


class Row(TrackScores):
    """One line of the tracking table."""

    tracker: str
    part: Part
    identity: str
    rate: float
    """As `tracking.rates` asks for it."""
    fps: float | None
    """As the detections have it."""
    settings: NotRequired[dict[str, object]]
    tuned: NotRequired[list[str]]
    frames_per_s: NotRequired[float]


class Comparison(TypedDict):
    """What `tracking.json` holds."""

    identities_derived: bool
    within_class: bool
    best: str | None
    """None where no tracker was run."""
    validation_hota: dict[str, float]
    """At the fastest rate."""
    rows: list[Row]


def frame_rate(detections: pd.DataFrame) -> float | None:
    """The cases' median number of frames a second; None if no case has two frames."""
    steps_s = [usual_step_s(times.to_numpy()) for _, times in looked_at(detections).groupby("case")["time_s"]]
    known = [step_s for step_s in steps_s if step_s > 0]
    return round(1 / float(np.median(known)), 2) if known else None


def score_entry(
    entry: Entry, truth: pd.DataFrame, detections: pd.DataFrame, part: Part, params: TrackingParams
) -> list[Row]:
    """One row for each kind of identity that the truth has. On the validation cases only the first is needed."""
    scored = scorable_truth(truth, detections)
    if present(scored).empty:
        return []
    kinds = [kind for kind, column in IDENTITIES.items() if column in scored]
    fps = frame_rate(detections)
    rows = []
    for kind in kinds if part == "test" else kinds[:1]:
        scores = score_tracks(
            scored,
            entry.tracks,
            IDENTITIES[kind],
            within_class=params.match_within_class,
            by_run=True,
            intervals=params if part == "test" else None,
        )
        row: Row = {"tracker": entry.name, "part": part, "identity": kind, "rate": entry.rate, "fps": fps, **scores}
        if entry.run:
            row["settings"] = entry.run["settings"]
            row["tuned"] = entry.run["tuned"]
            row["frames_per_s"] = entry.run["frames_per_s"]
        rows.append(row)
    return rows


def compare(
    entries: Sequence[Entry],
    truth: pd.DataFrame,
    detections_by_rate: Mapping[float, pd.DataFrame],
    cases_by_part: Mapping[str, Sequence[str]],
    params: TrackingParams,
) -> Comparison:
    """Scores every entry. The best has the highest validation HOTA at the fastest rate, and is no control if possible.

    Of trackers that tie, the first wins.
    """
    rows = []
    for entry in entries:
        detections = detections_by_rate[entry.rate]
        parts: list[Part] = ["val", "test"] if entry.run else ["test"]
        for part in parts:
            rows += score_entry(entry, truth, detections[detections["case"].isin(cases_by_part[part])], part, params)
    fastest = max(detections_by_rate)
    hota = {row["tracker"]: row["hota"] for row in rows if row["part"] == "val" and row["rate"] == fastest}
    names = [entry.name for entry in entries if entry.run]
    return Comparison(
        identities_derived=not has_identities(truth),
        within_class=params.match_within_class,
        best=max(names, key=lambda name: (not is_control(name), hota.get(name, 0)), default=None),
        validation_hota=hota,
        rows=rows,
    )
