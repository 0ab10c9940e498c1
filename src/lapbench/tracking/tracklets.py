"""Cleans one case's detections: the boxes of a tracklet vote on their tool, and what they do not support is dropped.

A tracklet is a series of boxes that plainly show one instrument. Both public functions add the columns `chain`, which
numbers the tracklets, and `support`, from 0 to 1. They return the rows in order of frame and falling support.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import convolve1d
from scipy.optimize import linear_sum_assignment

from lapbench.data.boxes import BOX, UNKNOWN_TOOL
from lapbench.tracking.geometry import doubled, iou
from lapbench.tracking.port_settings import PortParams

# What it counts for, in units of IoU, that a box is near an earlier one of the same tool.
_SAME_TOOL_BONUS = 0.3


def _in_order(boxes: pd.DataFrame) -> pd.DataFrame:
    return boxes.sort_values(["frame", "support"], ascending=[True, False], ignore_index=True)


def _with_scores(boxes: pd.DataFrame) -> pd.DataFrame:
    """`support` starts as the score. A box with no name has none to give."""
    boxes = boxes.assign(support=boxes.get("score", 1.0))
    return _in_order(boxes.assign(support=boxes["support"].mask(boxes["tool"] == UNKNOWN_TOOL, 0.0)))


def _chain_by_overlap(boxes: pd.DataFrame, step_s: float, params: PortParams) -> tuple[np.ndarray, np.ndarray]:
    """For each row: its tracklet, and the better row of which it is a second reading, or else itself."""
    corners = boxes[BOX].to_numpy()
    surroundings = doubled(corners)
    tools = pd.factorize(boxes["tool"])[0]
    time_s = boxes["time_s"].to_numpy()
    unsure = boxes["support"].to_numpy() < params.unsure_score
    chain = np.arange(len(boxes))
    best_reading = np.arange(len(boxes))
    open_ends = np.empty(0, int)
    for rows in np.split(np.arange(len(boxes)), np.flatnonzero(np.diff(time_s)) + 1):
        open_ends = open_ends[time_s[rows[0]] - time_s[open_ends] <= params.missed_s + 1.5 * step_s]
        overlaps = iou(corners[rows], corners[np.concatenate([rows, open_ends])])
        for rank in np.flatnonzero(unsure[rows[1:]]) + 1:
            better = overlaps[rank, :rank].argmax()
            if overlaps[rank, better] > params.same_box_iou:
                best_reading[rows[rank]] = best_reading[rows[better]]
        is_first_reading = best_reading[rows] == rows
        overlaps = overlaps[is_first_reading, len(rows) :]
        rows = rows[is_first_reading]

        # A box of the same tool is followed even where it has moved by its own size.
        is_near = iou(surroundings[rows], surroundings[open_ends]) > params.link_iou
        bonus = np.where(is_near & (tools[rows, None] == tools[open_ends]), _SAME_TOOL_BONUS, 0)
        gains = np.where(overlaps > params.link_iou, overlaps, 0) + bonus
        new, old = linear_sum_assignment(gains, maximize=True)
        linked = gains[new, old] > 0
        chain[rows[new[linked]]] = chain[open_ends[old[linked]]]
        open_ends = np.concatenate([np.delete(open_ends, old[linked]), rows])
    return chain, best_reading


def _votes_of_neighbours(readings: np.ndarray, reach: int) -> np.ndarray:
    """One tracklet's (boxes, tools) scores, averaged over `reach` boxes before and after each."""
    with_count = np.column_stack([readings, np.ones(len(readings))])
    sums = convolve1d(with_count, np.ones(2 * reach + 1), axis=0, mode="constant")
    # One extra frame with no box weighs against a short tracklet, and a box's own reading breaks ties.
    return (sums[:, :-1] + 0.5 * readings) / (sums[:, -1:] + 1.5)


def clean_boxes(boxes: pd.DataFrame, step_s: float, params: PortParams) -> pd.DataFrame:
    """For boxes with no `tracklet`: links them by overlap, merges second readings, and lets neighbours in time vote."""
    boxes = _with_scores(boxes)
    tools, names = pd.factorize(boxes["tool"], sort=True)
    chain, best_reading = _chain_by_overlap(boxes, step_s, params)
    readings = np.zeros((len(boxes), len(names)))
    np.maximum.at(readings, (best_reading, tools), boxes["support"].to_numpy())
    is_first_reading = best_reading == np.arange(len(boxes))
    readings = readings[is_first_reading]
    boxes = boxes.assign(chain=chain, tool_as_read=boxes["tool"])[is_first_reading]

    reach = max(2, round(params.vote_s / step_s))
    votes = np.zeros_like(readings)
    for rows in boxes.groupby("chain").indices.values():
        votes[rows] = _votes_of_neighbours(readings[rows], reach)
    boxes["tool"] = boxes["tool"].mask(votes.max(1) > 0, names[votes.argmax(1)])
    boxes["support"] = (votes.max(1) + boxes["support"]) / 2

    lasts_s = boxes.groupby("chain")["frame"].transform("size") * step_s
    lasts = lasts_s >= min(params.min_s, np.ptp(boxes["time_s"]))
    is_supported = (boxes["support"] >= params.min_score) | (boxes["tool_as_read"] == UNKNOWN_TOOL)
    boxes = _in_order(boxes[lasts & is_supported])
    # A vote cannot be right if it names a tool whose instruments are all in view already.
    crowded = boxes.groupby(["frame", "tool"])["tool"].transform("size") > boxes["tool"].map(params.most_of)
    return boxes.assign(tool=boxes["tool"].mask(crowded, boxes["tool_as_read"])).drop(columns="tool_as_read")


def clean_tracklets(boxes: pd.DataFrame, params: PortParams) -> pd.DataFrame:
    """For boxes with a `tracklet`: each tracklet takes one tool, and is kept or dropped whole.

    A row whose `tracklet` is empty stands alone. A tracklet with an `unknown` row is kept, since a mask shows it.
    """
    boxes = _with_scores(boxes)
    chain = pd.factorize(boxes["tracklet"])[0]
    boxes["chain"] = np.where(chain >= 0, chain, len(boxes) + np.arange(len(boxes)))
    named = boxes[boxes["tool"] != UNKNOWN_TOOL]
    votes = named.groupby(["chain", "tool"], as_index=False)["support"].sum()
    winners = votes.sort_values("support", kind="stable").groupby("chain")["tool"].last()
    scores = named.groupby("chain")["support"]
    support = scores.sum() / (scores.size() + 0.25)  # A single box counts for as much as it does in `clean_boxes`.

    is_masked = (boxes["tool"] == UNKNOWN_TOOL).groupby(boxes["chain"]).transform("any")
    boxes["tool"] = winners.reindex(boxes["chain"], fill_value=UNKNOWN_TOOL).to_numpy()
    boxes["support"] = support.reindex(boxes["chain"], fill_value=0.0).to_numpy()
    kept = _in_order(boxes[is_masked | (boxes["support"] >= params.min_score)])
    return kept.drop_duplicates(["chain", "frame"], ignore_index=True)
