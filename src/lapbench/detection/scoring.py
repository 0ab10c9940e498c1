"""Mean average precision by COCO's rules, on the frames that the truth lists.

The figures equal pycocotools'. All frames are matched at once, since hours of video have hundreds of thousands.
"""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from lapbench.data.boxes import BOX, KEY, looked_at, present
from lapbench.data.overlap import paired_iou
from lapbench.detection.layout import CONFIDENT

# COCO's definition: these thresholds, precision at these recalls, and so many boxes of a tool in a frame.
IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MOST_BOXES = 100
NO_MATCH = -1


class Confusion(TypedDict):
    """Counts of true tools (rows) by named tools (columns). The last of `tools` is `none`."""

    tools: list[str]
    counts: list[list[int]]


def _scored_boxes(boxes: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """The boxes that lie on `frames`, each with a score, and with its frame's position as `image`."""
    images = frames[KEY].assign(image=np.arange(len(frames)))
    rows = present(boxes)
    return rows[[*KEY, *BOX, "tool"]].assign(score=rows.get("score", 1.0)).merge(images, on=KEY)


def _best_first(found: pd.DataFrame) -> pd.DataFrame:
    """In order of falling score, then of frame, with each box's `rank` in its frame."""
    found = found.iloc[np.lexsort((found["image"], -found["score"]))]
    found = found.assign(rank=found.groupby("image").cumcount())
    return found[found["rank"] < MOST_BOXES]


def _match(truth: pd.DataFrame, found: pd.DataFrame, thresholds: np.ndarray) -> np.ndarray:
    """(thresholds, found): the position in `truth` that each box matches, or NO_MATCH. `truth` is in order of `image`.

    In each frame the best box takes the true box that it overlaps most, then the second best takes one of the rest.
    """
    true_corners = truth[BOX].to_numpy(float)
    found_corners = found[BOX].to_numpy(float)
    first = np.searchsorted(truth["image"], found["image"])
    counts = np.searchsorted(truth["image"], found["image"], "right") - first
    matches = np.full((len(thresholds), len(found)), NO_MATCH)
    taken = np.zeros((len(thresholds), len(truth)), bool)
    for _, rows in sorted(found.groupby("rank").indices.items()):
        best_overlap = np.repeat(thresholds[:, None], len(rows), axis=1)
        for position in range(counts[rows].max()):
            reaching = np.flatnonzero(counts[rows] > position)
            boxes = rows[reaching]
            candidates = first[boxes] + position
            overlap = paired_iou(found_corners[boxes], true_corners[candidates])
            is_better = ~taken[:, candidates] & (overlap >= best_overlap[:, reaching])
            best_overlap[:, reaching] = np.where(is_better, overlap, best_overlap[:, reaching])
            matches[:, boxes] = np.where(is_better, candidates, matches[:, boxes])
        threshold, box = np.nonzero(matches[:, rows] != NO_MATCH)
        taken[threshold, matches[threshold, rows[box]]] = True
    return matches


def _average_precision(is_right: np.ndarray, true_count: int) -> float:
    """Of boxes in order of falling score."""
    right_so_far = np.cumsum(is_right)
    precision = right_so_far / np.arange(1, len(is_right) + 1)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    reached_at = np.searchsorted(right_so_far / true_count, RECALLS)
    return float(np.append(best_from_here, 0)[reached_at].mean())


def confusion(truth: pd.DataFrame, boxes: pd.DataFrame) -> Confusion:
    """Confident boxes, matched to the truth at IoU 0.5 whatever their tool."""
    frames = looked_at(truth)
    true = _scored_boxes(truth, frames).sort_values("image", kind="stable")
    if true.empty:
        return Confusion(tools=[], counts=[])
    found = _scored_boxes(boxes, frames)
    found = _best_first(found[found["score"] >= CONFIDENT])
    (matches,) = _match(true, found, IOU_THRESHOLDS[:1])

    tools = pd.Index(sorted({*true["tool"].unique(), *found["tool"].unique()}))
    none = len(tools)
    true_tools = tools.get_indexer(true["tool"])
    counts = np.zeros((none + 1, none + 1), int)
    np.add.at(counts, (np.where(matches == NO_MATCH, none, true_tools[matches]), tools.get_indexer(found["tool"])), 1)
    counts[:, none] = np.bincount(np.delete(true_tools, matches[matches != NO_MATCH]), minlength=none + 1)
    return Confusion(tools=[*tools, "none"], counts=counts.tolist())


def score_boxes(truth: pd.DataFrame, boxes: pd.DataFrame) -> dict[str, Any]:
    """`map50`, `map`, `frames`, and under `tools` each one's `ap50`, `ap` and true `boxes`.

    The means are over the tools that occur in the truth; with none they are None.
    """
    frames = looked_at(truth)
    found = _scored_boxes(boxes, frames)
    by_tool = {}
    for tool, true in _scored_boxes(truth, frames).sort_values("image", kind="stable").groupby("tool"):
        matches = _match(true, _best_first(found[found["tool"] == tool]), IOU_THRESHOLDS)
        precisions = [_average_precision(row != NO_MATCH, len(true)) for row in matches]
        by_tool[tool] = {"ap50": precisions[0], "ap": float(np.mean(precisions)), "boxes": len(true)}

    def mean_of(name: str) -> float | None:
        return float(np.mean([scores[name] for scores in by_tool.values()])) if by_tool else None

    return {"map50": mean_of("ap50"), "map": mean_of("ap"), "frames": len(frames), "tools": by_tool}
