"""Scores a network on validation examples, and sets the score at which its boxes are believed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.special import logit
from torchvision.ops import box_iou

from lapbench.data.boxes import BOX
from lapbench.detection.card import OperatingPoint
from lapbench.detection.examples import Example
from lapbench.detection.layout import CONFIDENT, LOWEST_SCORE, Layout
from lapbench.detection.masks import Overlap
from lapbench.detection.network import Maps
from lapbench.detection.scoring import score_boxes
from lapbench.nets.hardware import Hardware

NMS_IOU = 0.5
MATCH_IOU = 0.5


def _table(boxes_by_frame: Sequence[np.ndarray]) -> pd.DataFrame:
    """Each frame's (n, 6) rows as a box table."""
    rows = [
        pd.DataFrame(boxes, columns=[*BOX, "score", "tool"]).reindex(range(max(len(boxes), 1)))
        for boxes in boxes_by_frame
    ]
    frames = pd.concat(rows, keys=range(len(rows)), names=["frame", None]).reset_index(0)
    return frames.assign(case="", time_s=0, width=0, height=0)


def _hits(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Whether each of (n, 6) found rows, in order of falling score, is the first on a true box of its tool."""
    overlaps = box_iou(torch.tensor(found[:, :4]), torch.tensor(truth[:, :4])).numpy()
    overlaps *= found[:, 5, None] == truth[:, 5]
    hits = np.zeros(len(found), bool)
    for row in np.flatnonzero((overlaps >= MATCH_IOU).any(1)):
        best = overlaps[row].argmax()
        if overlaps[row, best] >= MATCH_IOU:
            hits[row] = True
            overlaps[:, best] = 0
    return hits


@dataclass(frozen=True)
class Validation:
    """A network's output beside the truth. Rows are x1, y1, x2, y2, score and tool."""

    truth: list[np.ndarray]
    found: list[np.ndarray]
    overlap: Overlap

    @classmethod
    def of(
        cls, network: Maps, layout: Layout, examples: Sequence[Example], side: int, hardware: Hardware
    ) -> "Validation":
        """Runs the network at input size `side`."""
        images = (example.image for example in examples)
        predictions = network.predictions(images, layout, side, LOWEST_SCORE, NMS_IOU, hardware)
        truth = []
        found = []
        overlap = Overlap()
        for example, prediction in zip(examples, predictions, strict=True):
            if example.has_boxes:
                truth.append(np.column_stack([example.boxes, np.ones(len(example.boxes)), example.tools]))
                found.append(prediction.boxes)
            mask = example.mask
            if mask is not None and prediction.mask_logits is not None:
                overlap += Overlap.of(mask, prediction.mask(example.size))
        return cls(truth, found, overlap)

    def map50(self) -> float:
        """0 where the truth has no box."""
        return (score_boxes(_table(self.truth), _table(self.found))["map50"] or 0.0) if self.truth else 0.0

    def operating_point(self) -> OperatingPoint | None:
        """The threshold with the best F1, halfway to the next score. None if no box is right at any threshold.

        With few validation cases the two scores lie far apart, and an unknown instrument scores between them.
        """
        hits = np.concatenate([[], *map(_hits, self.truth, self.found)])
        if not hits.any():
            return None
        scores = np.concatenate([found[:, 4] for found in self.found])
        order = np.argsort(-scores, kind="stable")
        right = hits[order].cumsum()
        kept = np.arange(len(order)) + 1
        true_count = sum(map(len, self.truth))
        best = int(np.argmax(right / (kept + true_count)))
        around = np.append(scores[order], LOWEST_SCORE)[best : best + 2]
        return OperatingPoint(
            raw_threshold=float(around.mean()),
            precision=float(right[best] / kept[best]),
            recall=float(right[best] / true_count),
        )


@torch.no_grad()
def shift_scores(score_branches: torch.nn.ModuleList, point: OperatingPoint) -> None:
    """Moves a detection head's biases, so that the point's threshold becomes `CONFIDENT`.

    Trackers and reports then read every detector's scores alike, however long it was trained.
    """
    for branch in score_branches:
        branch[-1].bias += float(logit(CONFIDENT) - logit(point.raw_threshold))  # type: ignore[index]
