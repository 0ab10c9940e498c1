"""Params of the difficulty stages.

A field has a default only where checkpoints from before that field must still open: it says how those behave.
"""

from math import ceil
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
from lapbench.data.activity import ActivityParams, Inputs, Source
from lapbench.data.outcomes import Outcomes

Variant = Literal["g", "gl", "gl_sca", "matched"]
Axis = Literal["t", "k", "sca_blocks"]
Seeds = Annotated[list[NonNegativeInt], Field(min_length=1), AfterValidator(lambda seeds: list(dict.fromkeys(seeds)))]


class FramesParams(Section):
    reader: Literal["pyav", "decord"]
    fps: PositiveFloat
    size: Annotated[int, Field(ge=32)]
    window_s: PositiveFloat
    w_max: PositiveInt
    entry_within_s: NonNegativeFloat = 0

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
    batch: PositiveInt = 32


class ModelCard(Section):
    """What every trained model says of itself in its checkpoint."""

    version: Literal[1] = 1
    synthetic: bool
    grades: list[int]
    frames: FramesParams
    backbone: BackboneParams
    channels: int
    """Of a token: the backbone's, if the model takes frames, and then one for each of `signals`."""
    signals: list[str] = Field(default_factory=list)
    activity_source: Source | None = None
    backbone_digest: str | None = None
    """Of the file of weights that made the tokens."""

    @property
    def frame_channels(self) -> int:
        return self.channels - len(self.signals)

    @property
    def inputs(self) -> str:
        """What the model takes, in words."""
        return inputs_in_words(self.frame_channels > 0, self.activity_source if self.signals else None)


def inputs_in_words(frames: bool, activity: Source | None) -> str:
    """Such as `frames and activity (a model's output)`."""
    whose = {"people": "people's labels", "model": "a model's output"}
    words = ["frames"] if frames else []
    if activity:
        words.append(f"activity ({whose[activity]})")
    return " and ".join(words)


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

    def first_full_window(self, frames: FramesParams) -> int:
        """The first window at which each snapshot has t different frames. Before it, frames are repeated."""
        return ceil(self.t * max(self.k, 1) / frames.per_window)


class ModelParams(Section):
    variants: Annotated[list[Variant], Field(min_length=1)]
    t: PositiveInt
    k: PositiveInt

    def snapshots(self, variant: Variant, sca_blocks: int) -> Snapshots:
        """A variant's snapshots. `matched` is GL-SCA with the evidence model's means."""
        if variant == "g":
            return Snapshots(t=self.t, k=0, sca_blocks=0)
        return Snapshots(t=self.t, k=self.k, sca_blocks=0 if variant == "gl" else sca_blocks)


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
    lr_drop: Fraction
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
    head_lr_factor: PositiveFloat = 4
    temperature_prior: PositiveFloat = 0.4
    moments: PositiveInt = 3
    moments_apart_frames: NonNegativeInt = 5
    weakest_moment: Fraction = 0.3


class PooledParams(Section):
    components: Annotated[list[PositiveInt], Field(min_length=1)]
    penalties: Annotated[list[PositiveFloat], Field(min_length=1)]


class RegressionParams(Section):
    recent_windows: PositiveInt
    penalties: Annotated[list[PositiveFloat], Field(min_length=1)]
    length_scales: list[PositiveFloat]
    coverage: Annotated[float, Field(gt=0, lt=1)]


class ScoreParams(Section):
    tau: Fraction
    tau_choices: Annotated[list[Fraction], Field(min_length=1)]
    few_cases: NonNegativeInt


class AblationParams(Section):
    base: Snapshots
    values: dict[Axis, list[int]]


SECTIONS: dict[str, Any] = {
    "inputs": Inputs,
    "activity": ActivityParams,
    "outcomes": Outcomes,
    "pooled": PooledParams,
    "regression": RegressionParams,
    "score": ScoreParams,
    "ablation": AblationParams,
}
"""For `lapbench check`."""


def ablation_cells(base: Snapshots, axis: str, values: list[int]) -> dict[int, Snapshots]:
    """The base with one setting changed to each value."""
    cells = Params(Path("params.yaml"), {"ablation": {"values": [base.model_dump() | {axis: v} for v in values]}})
    return dict(zip(values, cells.read("ablation.values", list[Snapshots]), strict=True))
