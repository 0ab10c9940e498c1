"""Params of the difficulty stages."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from lapbench.core.params import Fraction, Params, Section

Variant = Literal["g", "gl", "gl_sca"]
Axis = Literal["t", "k", "sca_blocks"]
Seeds = Annotated[list[NonNegativeInt], Field(min_length=1), AfterValidator(lambda seeds: list(dict.fromkeys(seeds)))]


class FramesParams(Section):
    reader: Literal["pyav", "decord"]
    fps: PositiveFloat
    size: Annotated[int, Field(ge=32)]
    window_s: PositiveFloat
    w_max: PositiveInt

    @property
    def per_window(self) -> int:
        return round(self.fps * self.window_s)

    @model_validator(mode="after")
    def hold_whole_frames(self) -> Self:
        if abs(self.per_window - self.fps * self.window_s) > 1e-6 or not self.per_window:
            raise ValueError("fps × window_s must be a whole number of frames")
        return self


class BackboneParams(Section):
    name: str
    weights: str | None
    grid: PositiveInt


class ModelCard(Section):
    """What every trained model says of itself in its checkpoint."""

    version: Literal[1] = 1
    synthetic: bool
    grades: list[int]
    frames: FramesParams
    backbone: BackboneParams
    channels: int


class BaselineParams(Section):
    weights: str | None
    tau: Fraction | None


class PluginParams(Section):
    source: str
    options: dict[str, Any]


class Snapshots(Section):
    """t frames in each of one global and k local snapshots, with `sca_blocks` of attention across the local ones."""

    t: PositiveInt
    k: NonNegativeInt
    sca_blocks: NonNegativeInt


class ModelParams(Section):
    variants: Annotated[list[Variant], Field(min_length=1)]
    t: PositiveInt
    k: PositiveInt

    def snapshots(self, variant: Variant, sca_blocks: int) -> Snapshots:
        return Snapshots(t=self.t, k=0 if variant == "g" else self.k, sca_blocks=sca_blocks * (variant == "gl_sca"))


class TransformerParams(Section):
    layers: PositiveInt
    heads: PositiveInt
    width: PositiveInt
    bottleneck: Literal["before", "after"]
    shared: bool
    dropout: Fraction
    fusion: Literal["logits", "probabilities"]

    @model_validator(mode="after")
    def divide_among_heads(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class TrainParams(Section):
    end_to_end: bool
    epochs: PositiveInt
    windows_per_case: PositiveInt
    batch: PositiveInt
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    lr_drops: list[PositiveInt]
    select_on_es_tau: Fraction | None
    components: PositiveInt | None
    patient_shift: NonNegativeFloat

    @model_validator(mode="after")
    def suit_the_backbone(self) -> Self:
        if self.end_to_end and (self.components or self.patient_shift):
            raise ValueError("with end_to_end, set components to null and patient_shift to 0: they need fixed features")
        return self


class EvidenceParams(Section):
    components: PositiveInt
    width: PositiveInt
    cues: PositiveInt
    average_frames: PositiveInt
    members: PositiveInt
    steps: PositiveInt
    batch: PositiveInt
    lr: PositiveFloat
    penalty: NonNegativeFloat
    patient_shift: NonNegativeFloat


def ablation_cells(base: Snapshots, axis: str, values: list[int]) -> dict[int, Snapshots]:
    """The base with one setting changed to each value."""
    cells = Params(Path("params.yaml"), {"ablation": {"values": [base.model_dump() | {axis: v} for v in values]}})
    return dict(zip(values, cells.read("ablation.values", list[Snapshots]), strict=True))
