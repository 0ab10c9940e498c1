"""HOTA, CLEAR and identity metrics from TrackEval's own classes, on the frames that the truth lists."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lapbench.core import opencv  # noqa: F401
from lapbench.data.boxes import BOX, looked_at, present
from lapbench.tracking.geometry import iou

SCORES = ("HOTA", "DetA", "AssA", "MOTA", "IDF1")
DRAWS, FEWEST_CASES = 200, 3


def _by_frame(table: pd.DataFrame, frames: np.ndarray, column: str) -> tuple[list[np.ndarray], list[np.ndarray], int]:
    """Each frame's identities, numbered from 0, and boxes; and the number of identities."""
    column = column if column in table else "track"
    rows = present(table).dropna(subset=column)
    rows = rows[rows["frame"].isin(frames)].sort_values("frame", kind="stable")
    identities, distinct = pd.factorize(rows[column])
    cuts = np.searchsorted(rows["frame"], frames[1:])
    return np.split(identities, cuts), np.split(rows[BOX].to_numpy(float), cuts), len(distinct)


def _sequence(truth: pd.DataFrame, tracks: pd.DataFrame, column: str) -> dict[str, Any]:
    frames = looked_at(truth)["frame"].to_numpy()
    true_ids, true_boxes, true_count = _by_frame(truth, frames, column)
    ids, boxes, count = _by_frame(tracks, frames, column)
    return {
        "num_timesteps": len(frames),
        "gt_ids": true_ids,
        "tracker_ids": ids,
        "num_gt_ids": true_count,
        "num_tracker_ids": count,
        "num_gt_dets": sum(map(len, true_ids)),
        "num_tracker_dets": sum(map(len, ids)),
        "similarity_scores": [iou(*pair) for pair in zip(true_boxes, boxes, strict=True)],
    }


def score_tracks(
    truth: pd.DataFrame, tracks: pd.DataFrame, column: str = "track", *, intervals: bool = True
) -> dict[str, Any]:
    """Pools all cases. As in MOTChallenge, boxes match by overlap whatever their class.

    A table that lacks the identities in `column` is scored on its `track`. Intervals are a bootstrap over the cases.
    """
    from trackeval.metrics import CLEAR, HOTA, Identity

    by_case = dict(iter(tracks.groupby("case")))
    sequences = [_sequence(rows, by_case.get(case, tracks[:0]), column) for case, rows in truth.groupby("case")]
    metrics = (HOTA(), CLEAR({"PRINT_CONFIG": False}), Identity({"PRINT_CONFIG": False}))
    each = [[metric.eval_sequence(data) for data in sequences] for metric in metrics]

    def pooled(cases: Sequence[int]) -> dict[str, Any]:
        scores: dict[str, Any] = {}
        for metric, own in zip(metrics, each, strict=True):
            scores |= metric.combine_sequences({at: own[case] for at, case in enumerate(cases)})
        return {name.lower(): float(np.mean(scores[name])) for name in SCORES} | {"id_switches": int(scores["IDSW"])}

    count = len(sequences)
    result = pooled(range(count)) | {"frames": sum(data["num_timesteps"] for data in sequences), "sequences": count}
    if intervals and count >= FEWEST_CASES:
        draws = pd.DataFrame(map(pooled, np.random.default_rng(0).integers(count, size=(DRAWS, count))))
        result["intervals"] = draws.drop(columns="id_switches").quantile([0.025, 0.975]).to_dict("list")
    return result
