"""What a detector's checkpoint says of itself, under its key `lapbench`."""

from typing import Literal

from lapbench.core.params import Section
from lapbench.detection.layout import Layout


class Epoch(Section):
    """One line of a training's history."""

    epoch: int
    map50: float
    """On the validation cases."""
    loss: float | None = None
    """The mean over the epoch's training batches."""
    val_loss: float | None = None
    dice: float | None = None
    """Of the masks, on the validation cases."""


class OperatingPoint(Section):
    """The threshold with the best F1 on the validation cases, and what it gave there."""

    raw_threshold: float
    """In the scores as trained. They were then shifted to put it at 0.25."""
    precision: float
    recall: float


class DetectorCard(Section):
    """Where a detector comes from, and what it finds."""

    version: Literal[1] = 1
    synthetic: bool
    backbone: str | None
    """None for a YOLO."""
    tools: list[str]
    imgsz: int
    cases: list[str]
    """Every operation that it, or a detector it started from, was trained or chosen on."""
    terms: list[str]
    """The terms of use of those operations' data."""
    masks: bool = False
    """Whether it also says which pixels are instrument."""
    operating_point: OperatingPoint | None = None


class Description(Section):
    """What is known of any detector without its network."""

    tools: list[str]
    card: DetectorCard | None
    side: int
    """The input size that it was trained at."""
    layout: Layout | None
    """None for a model that only Ultralytics can run."""
