"""Measures a detector, in the precision that it is used in, on labelled cases that it was not trained on."""

from collections.abc import Sequence
from itertools import tee
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from lapbench.core.opencv import resize
from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, COLUMNS, looked_at, with_empty_frames
from lapbench.detection.detector import Detector
from lapbench.detection.examples import SourceFrame
from lapbench.detection.labelled import LabelledCase
from lapbench.detection.layout import LOWEST_SCORE
from lapbench.detection.masks import Overlap
from lapbench.detection.scoring import confusion, score_boxes


class CaseScores(BaseModel):
    """A figure is None where the case lacks that label."""

    source: str
    frames: int
    map50: float | None
    dice: float | None


class PartScores(BaseModel):
    """The validation or the test cases together."""

    map50: float | None
    map: float | None
    frames: int
    """That have boxes."""
    tools: dict[str, dict[str, float | int]]
    confusion: dict[str, list[Any]]
    precision: float | None
    """At the score 0.25. A box is right if it has the true tool and overlaps the true box by half."""
    recall: float | None
    dice: float | None
    """Pooled over all pixels."""
    cases: dict[str, CaseScores]


def _unsqueezed(frame: SourceFrame) -> np.ndarray:
    return resize(frame.image, frame.true_size(10**6)) if frame.aspect else frame.image


def _run(detector: Detector, case: LabelledCase, imgsz: int | None, iou: float) -> tuple[pd.DataFrame, Overlap]:
    """The case's box table, and its masks' overlap with the truth."""
    frames, ahead = tee(case.frames())
    predictions = detector.predictions(map(_unsqueezed, ahead), imgsz, LOWEST_SCORE, iou)
    rows = [np.empty((0, 7))]
    overlap = Overlap()
    for frame, prediction in zip(frames, predictions, strict=True):
        size = frame.image.shape[1::-1]
        boxes = prediction.boxes.copy()
        if frame.aspect:
            boxes[:, :4] *= np.tile(np.divide(size, frame.true_size(10**6)), 2)
        rows.append(np.column_stack([np.full(len(boxes), frame.index), boxes]))
        if frame.mask is not None and prediction.mask_logits is not None:
            overlap += Overlap.of(frame.mask, prediction.mask(size))
    return with_empty_frames(detector.box_rows(case.name, np.concatenate(rows)), looked_at(case.boxes)), overlap


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def evaluate(detector: Detector, cases: Sequence[LabelledCase], imgsz: int | None, iou: float) -> PartScores:
    """`imgsz` is the input size, or None for the detector's own. `iou` is that of non-maximum suppression."""
    tables = []
    pooled = Overlap()
    by_case = {}
    for case in progress(cases, "Scoring the detector"):
        found, overlap = _run(detector, case, imgsz, iou)
        tables.append(found)
        pooled += overlap
        by_case[case.name] = CaseScores(
            source=case.source,
            frames=len({*case.boxes["frame"], *case.masks}),
            map50=score_boxes(case.boxes, found)["map50"],
            dice=overlap.dice,
        )
    nothing = [pd.DataFrame(columns=COLUMNS).astype(dict.fromkeys(BOX, float))]
    truth = pd.concat([case.boxes for case in cases if len(case.boxes)] or nothing)
    found = pd.concat([table for table in tables if len(table)] or nothing)
    confused = confusion(truth, found)
    counts = np.reshape(confused["counts"], (len(confused["tools"]),) * 2)  # True tools by named ones, `none` last.
    right = np.trace(counts[:-1, :-1])
    return PartScores(
        **score_boxes(truth, found),
        confusion={"tools": confused["tools"], "counts": confused["counts"]},
        precision=_share(right, counts[:, :-1].sum()),
        recall=_share(right, counts[:-1].sum()),
        dice=pooled.dice,
        cases=by_case,
    )
