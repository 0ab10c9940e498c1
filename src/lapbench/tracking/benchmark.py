"""Tunes trackers on the validation cases, and compares them on the same detections."""

import time
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from lapbench.core.params import Params, RunParams, Section
from lapbench.core.workers import fan_out
from lapbench.data.boxes import IDENTITIES, KEY, has_identities, looked_at, present, thin, with_empty_frames
from lapbench.tracking.linking import link, make_method
from lapbench.tracking.protocol import CONTROLS
from lapbench.tracking.rules import left_to_right
from lapbench.tracking.scoring import score_tracks
from lapbench.video.recordings import Recording

# Of each case, from its first label on. A grid over whole operations at full rate would take hours.
TUNING_FRAMES = 3000

Grid = Mapping[str, Sequence[Any]]


def at_rates(detections: pd.DataFrame, rates: Sequence[float]) -> dict[float, pd.DataFrame]:
    """The detections thinned to each rate, fastest first. A rate that leaves the same frames as another is left out."""
    thinned = {rate: thin(detections, rate) for rate in sorted(rates)}
    return dict(
        sorted(
            {len(table): (rate, table) for rate, table in reversed(thinned.items())}.values(), key=lambda each: -each[0]
        )
    )


def as_sequences(table: pd.DataFrame) -> pd.DataFrame:
    """Identities are not known from one run of stills to the next, so each run is scored as a case of its own."""
    return table.assign(case=table["case"] + "/" + table["run"].astype(str)) if "run" in table else table


def scorable_truth(truth: pd.DataFrame, detections: pd.DataFrame) -> pd.DataFrame:
    """The truth on the frames that the detector saw.

    Where it has no identities, the class stands in for them, in the sequences that never show two of one tool.
    """
    frames = looked_at(detections).merge(looked_at(truth)[KEY], on=KEY)
    shown = as_sequences(with_empty_frames(truth, frames))
    if has_identities(truth):
        return shown
    doubled = present(shown).loc[lambda rows: rows.duplicated([*KEY, "tool"]), "case"]
    shown = shown[~shown["case"].isin(doubled)]
    return with_empty_frames(left_to_right(shown, {}), looked_at(shown))


def candidates(name: str, params: Section, grid: Grid) -> list[Section]:
    """The params as they stand, then with every combination of the grid's values."""
    changes = [{}, *(dict(zip(grid, values, strict=True)) for values in product(*grid.values()) if grid)]
    trials = (Params(Path("params.yaml"), {"tuning": {name: params.model_dump() | each}}) for each in changes)
    settings = [trial.read(f"tuning.{name}", type(params)) for trial in trials]
    return [each for at, each in enumerate(settings) if each not in settings[:at]]


def _share_for(name: str, run: RunParams) -> RunParams:
    """The controls are done sooner than a worker starts."""
    return run.alone(1) if name in CONTROLS else run


def tune(
    name: str,
    settings: Sequence[Section],
    detections: pd.DataFrame,
    truth: pd.DataFrame,
    recordings: Mapping[str, Recording],
    run: RunParams,
) -> Section:
    """The settings with the best HOTA on these detections; the first, if there is nothing to score against."""
    first = truth.groupby("case")["frame"].min()
    frames = (
        looked_at(detections[detections["frame"] >= detections["case"].map(first)]).groupby("case").head(TUNING_FRAMES)
    )
    detections = with_empty_frames(detections, frames)
    scored = scorable_truth(truth, detections)
    if len(settings) == 1 or present(scored).empty:
        return settings[0]

    def hota(params: Section, own: RunParams) -> float:
        tracks = link(detections, make_method(name, params, own), recordings)
        return float(score_tracks(scored, as_sequences(tracks), intervals=False)["hota"])

    scores = list(fan_out(hota, settings, _share_for(name, run), f"Tuning {name}", network=True))
    return settings[scores.index(max(scores))]


def timed_link(
    name: str, params: Section, detections: pd.DataFrame, recordings: Mapping[str, Recording], run: RunParams
) -> tuple[pd.DataFrame, float]:
    """The tracks, and the frames that one task links per second, with the decoding that the tracker needs."""

    def one(rows: pd.DataFrame, own: RunParams) -> tuple[pd.DataFrame, float]:
        method, start = make_method(name, params, own), time.perf_counter()
        return link(rows, method, recordings), time.perf_counter() - start

    cases = [rows for _, rows in detections.groupby("case")] or [detections]
    tracks, seconds = zip(
        *fan_out(one, cases, _share_for(name, run), f"Tracking with {name}", network=True), strict=True
    )
    return pd.concat(tracks, ignore_index=True), len(looked_at(detections)) / sum(seconds)


def score_rows(truth: pd.DataFrame, detections: pd.DataFrame, tracks: pd.DataFrame, part: str) -> list[dict[str, Any]]:
    """One row for each kind of identity that the truth has. On validation cases only the first is needed."""
    scored = scorable_truth(truth, detections)
    kinds = [kind for kind, column in IDENTITIES.items() if column in scored and len(present(scored))]
    return [
        {"part": part, "identity": kind}
        | score_tracks(scored, as_sequences(tracks), IDENTITIES[kind], intervals=part == "test")
        for kind in (kinds if part == "test" else kinds[:1])
    ]
