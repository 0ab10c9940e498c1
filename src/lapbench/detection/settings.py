"""Params of the detector's training and of its use."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from lapbench.core.params import Fraction, Section

InputSize = Annotated[int, Field(ge=64, le=4096, multiple_of=32)]


class YoloParams(Section):
    weights: str | None
    imgsz: InputSize
    epochs: NonNegativeInt
    patience: PositiveInt
    batch: PositiveInt
    optimizer: Literal["AdamW", "SGD"]
    lr: PositiveFloat | None
    warmup_epochs: Annotated[float, Field(ge=0)]
    images_per_step: PositiveInt | None
    scale: Fraction
    flipud: Fraction
    mosaic: Fraction
    seed: NonNegativeInt


class AugmentParams(Section):
    scale: Fraction
    degrees: Annotated[float, Field(ge=0, le=180)]
    flipud: Fraction
    colour: Fraction
    smoke: Fraction
    blur: Fraction
    circle: Fraction


class TransformerDetectorParams(Section):
    backbone: Literal["dinov2_s", "surgenet_xl"]
    backbone_weights: str | None
    weights: str | None
    imgsz: InputSize
    epochs: NonNegativeInt
    batch: PositiveInt
    lr: PositiveFloat
    backbone_lr: PositiveFloat
    tuned_blocks: NonNegativeInt
    augment: AugmentParams
    seed: NonNegativeInt


def params_of(detector: str) -> type[YoloParams | TransformerDetectorParams]:
    return YoloParams if detector.startswith("yolo") else TransformerDetectorParams


class DetectParams(Section):
    fps: Annotated[float, Field(gt=0, le=1000)]
    imgsz: InputSize | None
    conf: Fraction
    iou: Fraction
