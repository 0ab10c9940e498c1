"""HOTA, CLEAR and identity metrics from TrackEval's own classes, on the frames that the truth lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from lapbench.core import opencv  # noqa: F401
from lapbench.data.boxes import BOX, KEY, looked_at, present
from lapbench.data.overlap import paired_iou
from lapbench.tracking.protocol import TrackingParams


class PooledScores(TypedDict):
    """Shares from 0 to 1, but for MOTA, which may be negative, and the count of switches."""

    hota: float
    deta: float
    assa: float
    mota: float
    idf1: float
    id_switches: int


class TrackScores(PooledScores):
    """Pooled over all sequences."""

    frames: int
    sequences: int
    operations: int
    by_operation: dict[str, PooledScores]
    intervals: NotRequired[dict[str, list[float]]]
    """The ends of each score's 95% interval, from resampling whole operations. Absent where there are too few."""


@dataclass(frozen=True)
class _Boxes:
    """The boxes of one sequence, in order of frame."""

    frames: np.ndarray
    corners: np.ndarray
    tools: np.ndarray
    identities: np.ndarray
    """Numbered from 0."""

    @classmethod
    def of(cls, rows: pd.DataFrame, column: str, within_class: bool) -> "_Boxes":
        """A table that lacks `column` is scored on its `track`."""
        column = column if column in rows else "track"
        rows = present(rows).dropna(subset=column).sort_values("frame", kind="stable")
        identities = rows.groupby([column, "tool"] if within_class else column, sort=False).ngroup().to_numpy()
        return cls(rows["frame"].to_numpy(), rows[BOX].to_numpy(float), rows["tool"].to_numpy(), identities)

    def rows_of(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each of these frames, and its number of rows."""
        first = np.searchsorted(self.frames, frames)
        return first, np.searchsorted(self.frames, frames, "right") - first


def _split(values: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    ends = np.cumsum(sizes).tolist()
    return [values[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _for_trackeval(truth: _Boxes, tracks: _Boxes, within_class: bool) -> dict[str, Any]:
    """One sequence as TrackEval's metrics take it. Frames with no box on either side count for nothing there."""
    frames = np.union1d(truth.frames, tracks.frames)
    first_true, true_counts = truth.rows_of(frames)
    first_given, given_counts = tracks.rows_of(frames)

    # Every pair of a true and a given box in one frame, frame by frame.
    pair_counts = true_counts * given_counts
    frame = np.repeat(np.arange(len(frames)), pair_counts)
    within_frame = np.arange(len(frame)) - (np.cumsum(pair_counts) - pair_counts)[frame]
    true_rows = first_true[frame] + within_frame // given_counts[frame]
    given_rows = first_given[frame] + within_frame % given_counts[frame]
    overlaps = paired_iou(truth.corners[true_rows], tracks.corners[given_rows])
    if within_class:
        overlaps[truth.tools[true_rows] != tracks.tools[given_rows]] = 0
    shapes = zip(true_counts.tolist(), given_counts.tolist(), strict=True)
    return {
        "num_timesteps": len(frames),
        "gt_ids": _split(truth.identities, true_counts),
        "tracker_ids": _split(tracks.identities, given_counts),
        "num_gt_ids": len(np.unique(truth.identities)),
        "num_tracker_ids": len(np.unique(tracks.identities)),
        "num_gt_dets": len(truth.frames),
        "num_tracker_dets": len(tracks.frames),
        "similarity_scores": [
            flat.reshape(shape) for flat, shape in zip(_split(overlaps, pair_counts), shapes, strict=True)
        ],
    }


def _sequences(
    truth: pd.DataFrame, tracks: pd.DataFrame, column: str, within_class: bool, by_run: bool
) -> list[tuple[str, dict[str, Any]]]:
    """Each sequence's operation and data."""
    keys = ["case", "run"] if by_run and "run" in truth else ["case"]
    frames = looked_at(truth)[[*KEY, *keys[1:]]]
    tracks = tracks.drop(columns="run", errors="ignore").merge(frames, on=KEY)
    tracks_by_sequence = dict(iter(tracks.groupby(keys)))
    sequences = []
    for key, true_rows in truth.groupby(keys):
        true_boxes = _Boxes.of(true_rows, column, within_class)
        given_boxes = _Boxes.of(tracks_by_sequence.get(key, tracks[:0]), column, within_class)
        sequences.append((key[0], _for_trackeval(true_boxes, given_boxes, within_class)))
    return sequences


def score_tracks(
    truth: pd.DataFrame,
    tracks: pd.DataFrame,
    column: str = "track",
    *,
    within_class: bool = False,
    by_run: bool = False,
    intervals: TrackingParams | None = None,
) -> TrackScores:
    """Scores the identities in `column` of two box tables, pooled over all cases.

    Boxes match by overlap whatever their tool, as in MOTChallenge, or with `within_class` only within each tool, as in
    CholecTrack20. With `by_run`, each `run` of the truth is a sequence of its own. `intervals` says how to resample.
    """
    from trackeval.metrics import CLEAR, HOTA, Identity

    metrics = (HOTA(), CLEAR({"PRINT_CONFIG": False}), Identity({"PRINT_CONFIG": False}))
    sequences = _sequences(truth, tracks, column, within_class, by_run)
    results_by_operation: dict[str, list[list[Any]]] = {}
    for operation, data in sequences:
        results_by_operation.setdefault(operation, []).append([metric.eval_sequence(data) for metric in metrics])

    def pooled(operations: Sequence[str]) -> PooledScores:
        results = [result for operation in operations for result in results_by_operation[operation]]
        hota, clear, identity = (
            metric.combine_sequences(dict(enumerate(of_metric)))
            for metric, of_metric in zip(metrics, zip(*results, strict=True), strict=True)
        )
        return PooledScores(
            hota=float(np.mean(hota["HOTA"])),
            deta=float(np.mean(hota["DetA"])),
            assa=float(np.mean(hota["AssA"])),
            mota=float(clear["MOTA"]),
            idf1=float(identity["IDF1"]),
            id_switches=int(clear["IDSW"]),
        )

    operations = list(results_by_operation)
    scores: TrackScores = {
        **pooled(operations),
        "frames": len(looked_at(truth)),
        "sequences": len(sequences),
        "operations": len(operations),
        "by_operation": {operation: pooled([operation]) for operation in operations},
    }
    if intervals and len(operations) >= intervals.fewest_operations:
        resamples = np.random.default_rng(0).choice(operations, (intervals.draws, len(operations)))
        draws = pd.DataFrame([pooled(resample) for resample in resamples]).drop(columns="id_switches")
        scores["intervals"] = draws.quantile([0.025, 0.975]).to_dict("list")
    return scores
