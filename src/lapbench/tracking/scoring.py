"""HOTA, CLEAR and identity metrics from TrackEval's own classes, on the frames that the truth lists."""

from typing import Any

import numpy as np
import pandas as pd

from lapbench.core import opencv  # noqa: F401
from lapbench.data.boxes import BOX, looked_at, present
from lapbench.tracking.geometry import iou


def _by_frame(table: pd.DataFrame, frames: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray], int]:
    """Each frame's identities, numbered from 0, and boxes; and the number of identities."""
    rows = present(table).dropna(subset="track")
    rows = rows[rows["frame"].isin(frames)].sort_values("frame", kind="stable")
    identities, distinct = pd.factorize(rows["track"])
    cuts = np.searchsorted(rows["frame"], frames[1:])
    return np.split(identities, cuts), np.split(rows[BOX].to_numpy(float), cuts), len(distinct)


def _sequence(truth: pd.DataFrame, tracks: pd.DataFrame) -> dict[str, Any]:
    frames = looked_at(truth)["frame"].to_numpy()
    true_ids, true_boxes, true_count = _by_frame(truth, frames)
    ids, boxes, count = _by_frame(tracks, frames)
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


def score_tracks(truth: pd.DataFrame, tracks: pd.DataFrame) -> dict[str, Any]:
    """Pools all cases. As in MOTChallenge, boxes match by overlap whatever their class."""
    from trackeval.metrics import CLEAR, HOTA, Identity

    by_case = dict(iter(tracks.groupby("case")))
    sequences = {case: _sequence(rows, by_case.get(case, tracks[:0])) for case, rows in truth.groupby("case")}
    scores: dict[str, Any] = {}
    for metric in (HOTA(), CLEAR({"PRINT_CONFIG": False}), Identity({"PRINT_CONFIG": False})):
        scores |= metric.combine_sequences({case: metric.eval_sequence(data) for case, data in sequences.items()})
    return {name.lower(): float(np.mean(scores[name])) for name in ("HOTA", "DetA", "AssA", "MOTA", "IDF1")} | {
        "id_switches": int(scores["IDSW"]),
        "frames": sum(data["num_timesteps"] for data in sequences.values()),
    }
