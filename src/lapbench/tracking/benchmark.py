"""Tunes a tracker on the validation cases, and times it on the detections that all trackers share."""

import time
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, TypedDict

import pandas as pd

from lapbench.core.params import Params, RunParams, Section
from lapbench.core.workers import fan_out
from lapbench.data.boxes import KEY, has_identities, looked_at, present, thin, with_empty_frames
from lapbench.tracking.linking import link
from lapbench.tracking.protocol import TrackingParams
from lapbench.tracking.registry import is_control, make_tracker
from lapbench.tracking.rules import left_to_right
from lapbench.tracking.scoring import score_tracks
from lapbench.video.recordings import Recording

# For each of some settings, the values to try.
Grid = Mapping[str, Sequence[Any]]


class TrackerRun(TypedDict):
    """How one tracker was run at one frame rate."""

    rate: float
    settings: dict[str, Any]
    tuned: list[str]
    """The settings that tuning chose."""
    frames_per_s: float


def on_frames(table: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """The rows of a box table that lie on `frames`, with all their columns."""
    return table.merge(frames[KEY].drop_duplicates(), on=KEY)


def at_rates(detections: pd.DataFrame, rates: Sequence[float]) -> dict[float, pd.DataFrame]:
    """The detections thinned to each rate, fastest first. Of rates that leave the same frames, the slowest stands."""
    by_size: dict[int, tuple[float, pd.DataFrame]] = {}
    for rate in sorted(rates):
        table = on_frames(detections, thin(detections, rate))
        by_size.setdefault(len(table), (rate, table))
    return dict(reversed(by_size.values()))


def scorable_truth(truth: pd.DataFrame, detections: pd.DataFrame) -> pd.DataFrame:
    """The truth on the frames that the detector saw, with the detections' `run`.

    Where it has no identities, the class stands in for them, and frames that show two of one tool are left out.
    """
    frames = on_frames(looked_at(detections), truth)
    shown = with_empty_frames(truth, frames)
    if has_identities(truth):
        return shown
    is_second = shown.duplicated([*KEY, "tool"])
    shown = shown[~is_second.groupby([shown["case"], shown["frame"]]).transform("any")]
    return with_empty_frames(left_to_right(shown, {}), looked_at(shown))


def candidates(name: str, settings: Section, grid: Grid) -> list[Section]:
    """The settings as they stand, then with every other combination of the grid's values."""
    found = [settings]
    for values in product(*grid.values()):
        changed = settings.model_dump() | dict(zip(grid, values, strict=True))
        trial = Params(Path("params.yaml"), {"tuning": {name: changed}}).read(f"tuning.{name}", type(settings))
        if trial not in found:
            found.append(trial)
    return found


def _where_to_run(name: str, run: RunParams) -> RunParams:
    """The controls are done sooner than a worker starts."""
    return run.alone(1) if is_control(name) else run


def tune(
    name: str,
    trials: Sequence[Section],
    detections: pd.DataFrame,
    truth: pd.DataFrame,
    recordings: Mapping[str, Recording],
    params: TrackingParams,
    run: RunParams,
) -> Section:
    """The settings with the best HOTA on these detections; the first, if there is nothing to score against."""
    first_labelled = detections["case"].map(truth.groupby("case")["frame"].min())
    frames = looked_at(detections[detections["frame"] >= first_labelled])
    detections = on_frames(detections, frames.groupby("case").head(params.tuning_frames))
    scored = scorable_truth(truth, detections)
    if len(trials) == 1 or present(scored).empty:
        return trials[0]

    def hota(settings: Section, share: RunParams) -> float:
        tracks = link(detections, make_tracker(name, settings, share), recordings)
        return score_tracks(scored, tracks, within_class=params.match_within_class, by_run=True)["hota"]

    scores = list(fan_out(hota, trials, _where_to_run(name, run), f"Tuning {name}", network=True))
    return trials[scores.index(max(scores))]


def timed_link(
    name: str, settings: Section, detections: pd.DataFrame, recordings: Mapping[str, Recording], run: RunParams
) -> tuple[pd.DataFrame, float]:
    """The tracks, and the frames that one task links per second, with the decoding that the tracker needs."""

    def link_case(rows: pd.DataFrame, share: RunParams) -> tuple[pd.DataFrame, float]:
        tracker = make_tracker(name, settings, share)
        start = time.perf_counter()
        tracks = link(rows, tracker, recordings)
        return tracks, time.perf_counter() - start

    cases = [rows for _, rows in detections.groupby("case")] or [detections]
    results = list(fan_out(link_case, cases, _where_to_run(name, run), f"Tracking with {name}", network=True))
    tracks = pd.concat([tracks for tracks, _ in results], ignore_index=True)
    return tracks, len(looked_at(detections)) / sum(seconds for _, seconds in results)
