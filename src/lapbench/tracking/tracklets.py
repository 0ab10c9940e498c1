"""Cleans one case's detections by following each box for as long as it is plainly the same thing."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.ndimage import convolve1d
from scipy.optimize import linear_sum_assignment

from lapbench.data.boxes import BOX
from lapbench.tracking.geometry import iou
from lapbench.tracking.protocol import PortParams

# A box is a second reading of a better one if it overlaps it this much and is less sure than this.
SAME_IOU, UNSURE = 0.55, 0.7
LINK_IOU, SAME_TOOL_BONUS, MISSED_S = 0.25, 0.3, 0.3


def _follow(
    corners: np.ndarray, scores: np.ndarray, tools: np.ndarray, time_s: np.ndarray, step_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """For rows in order of time and falling score: each row's tracklet, and the row that it is a second reading of."""
    owner, tracklet = np.arange(len(corners)), np.arange(len(corners))
    open_ends, widened = np.empty(0, int), 1.5 * corners - 0.5 * np.roll(corners, 2, 1)
    for rows in np.split(np.arange(len(corners)), np.flatnonzero(np.diff(time_s)) + 1):
        open_ends = open_ends[time_s[rows[0]] - time_s[open_ends] <= MISSED_S + 1.5 * step_s]
        overlaps = iou(corners[rows], corners[np.concatenate([rows, open_ends])])
        for at in np.flatnonzero(scores[rows[1:]] < UNSURE) + 1:
            if overlaps[at, better := overlaps[at, :at].argmax()] > SAME_IOU:
                owner[rows[at]] = owner[rows[better]]
        own = owner[rows] == rows
        rows, overlaps = rows[own], overlaps[own, len(rows) :]
        # A box of the same tool is followed even where it has moved by its own size.
        near = (tools[rows, None] == tools[open_ends]) & (iou(widened[rows], widened[open_ends]) > LINK_IOU)
        gains = overlaps * (overlaps > LINK_IOU) + SAME_TOOL_BONUS * near
        new, old = linear_sum_assignment(gains, maximize=True)
        linked = gains[new, old] > 0
        tracklet[rows[new[linked]]] = tracklet[open_ends[old[linked]]]
        open_ends = np.concatenate([np.delete(open_ends, old[linked]), rows])
    return tracklet, owner


def clean(boxes: pd.DataFrame, step_s: float, params: PortParams, count_of: Callable[[str], int]) -> pd.DataFrame:
    """Merges second readings, lets neighbours in time vote on the tool, and drops what they do not support.

    Adds `support`, and keeps the rows in order of frame and falling support.
    """
    boxes = boxes.assign(support=boxes.get("score", 1.0)).sort_values(["frame", "support"], ascending=[True, False])
    (tools, names), scores = pd.factorize(boxes["tool"], sort=True), boxes["support"].to_numpy()
    time_s = boxes["time_s"].to_numpy()
    tracklet, owner = _follow(boxes[BOX].to_numpy(), scores, tools, time_s, step_s)
    readings = np.zeros((len(boxes), len(names)))
    np.maximum.at(readings, (owner, tools), scores)
    reach = max(2, round(params.vote_s / step_s))
    votes, lasts_s = np.zeros_like(readings), np.zeros(len(boxes))
    own = np.flatnonzero(owner == np.arange(len(boxes)))
    for members in pd.Series(own).groupby(tracklet[own]).indices.values():
        rows = own[members]
        sums = convolve1d(
            np.column_stack([readings[rows], np.ones(len(rows))]), np.ones(2 * reach + 1), 0, mode="constant"
        )
        # One imagined frame with no box weighs against a short tracklet, and a row's own reading breaks ties.
        votes[rows] = (sums[:, :-1] + 0.5 * readings[rows]) / (sums[:, -1:] + 1.5)
        lasts_s[rows] = len(rows) * step_s
    voted = boxes.assign(tool=names[votes.argmax(1)], support=(votes.max(1) + scores) / 2, read=boxes["tool"])
    voted = voted[
        (lasts_s > 0) & (lasts_s >= min(params.min_s, np.ptp(time_s))) & (voted["support"] >= params.min_score)
    ]
    voted = voted.sort_values(["frame", "support"], ascending=[True, False])
    # A vote cannot be right if it names a tool whose instruments are all in view already.
    crowded = voted.groupby(["frame", "tool"])["tool"].transform("size") > voted["tool"].map(count_of)
    return voted.assign(tool=voted["tool"].mask(crowded, voted["read"])).drop(columns="read")
