"""Params of the detector's training and of its use."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from lapbench.core.params import Fraction, Section

InputSize = Annotated[int, Field(ge=64, le=4096, multiple_of=32)]


class DetectorParams(Section):
    weights: str | None
    imgsz: InputSize
    epochs: PositiveInt
    patience: PositiveInt
    batch: PositiveInt
    lr: PositiveFloat | None
    scale: Fraction
    flipud: Fraction
    mosaic: Fraction
    seed: NonNegativeInt


class DetectParams(Section):
    fps: Annotated[float, Field(gt=0, le=1000)]
    imgsz: InputSize | None
    conf: Fraction
    iou: Fraction
