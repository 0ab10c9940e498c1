"""What a detector's checkpoint says of itself, under its key `lapbench`."""

from typing import Literal

from lapbench.core.params import Section
from lapbench.detection.layout import Layout


class DetectorCard(Section):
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


class Description(Section):
    """What is known of any detector without its network."""

    tools: list[str]
    card: DetectorCard | None
    side: int
    """The input size that it was trained at."""
    layout: Layout | None
    """None for a model that only Ultralytics can run."""
