"""What a detector's checkpoint says of itself, under its key `lapbench`."""

from typing import Literal

from lapbench.core.params import Section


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
