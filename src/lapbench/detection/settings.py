"""Params of the detector's training and of its use."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from lapbench.core.params import Fraction, Section

InputSize = Annotated[int, Field(ge=64, le=4096, multiple_of=32)]


class DetectorParams(Section):
    """What every kind of detector is trained with."""

    weights: str | None
    imgsz: InputSize
    epochs: NonNegativeInt
    min_steps: NonNegativeInt
    batch: PositiveInt
    seed: NonNegativeInt


class YoloParams(DetectorParams):
    """For Ultralytics' trainer."""

    patience: PositiveInt
    optimizer: Literal["AdamW", "SGD"]
    lr: PositiveFloat | None
    warmup_epochs: Annotated[float, Field(ge=0)]
    images_per_step: PositiveInt | None
    scale: Fraction
    flipud: Fraction
    mosaic: Fraction


class AugmentParams(Section):
    """How far, and how often, training pictures are changed."""

    scale: Fraction
    shift: Fraction
    degrees: Annotated[float, Field(ge=0, le=180)]
    flipud: Fraction
    colour: Fraction
    shade: Fraction
    smoke: Fraction
    blur: Fraction
    circle: Fraction
    least_in_view: Fraction


class LossGains(Section):
    """The weight of each term of the loss."""

    box: NonNegativeFloat
    cls: NonNegativeFloat
    dfl: NonNegativeFloat
    mask: NonNegativeFloat


class TransformerDetectorParams(DetectorParams):
    """For the transformer detector."""

    backbone: Literal["dinov2_s", "surgenet_xl"]
    backbone_weights: str | None
    lr: PositiveFloat
    backbone_lr: PositiveFloat
    tuned_blocks: NonNegativeInt
    layer_decay: Fraction
    weight_decay: NonNegativeFloat
    warm_up: Annotated[float, Field(gt=0, le=1)]
    max_gradient: PositiveFloat
    average_over: Fraction
    mask_share: Fraction
    gains: LossGains
    augment: AugmentParams


def params_of(detector: str) -> type[DetectorParams]:
    """A name such as `yolo11n` is one of Ultralytics' architectures. Any other is a transformer."""
    return YoloParams if detector.startswith("yolo") else TransformerDetectorParams


class DetectParams(Section):
    """How a trained detector is used."""

    fps: Annotated[float, Field(gt=0, le=1000)]
    imgsz: InputSize | None
    conf: Fraction
    iou: Fraction
