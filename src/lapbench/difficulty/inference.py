"""Grades a new recording with trained models."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.difficulty.backbone import encode, load_backbone
from lapbench.difficulty.clips import read_clip
from lapbench.difficulty.evidence import Accumulator
from lapbench.difficulty.grader import Grader
from lapbench.difficulty.settings import BackboneParams, FramesParams
from lapbench.difficulty.variables import standardise
from lapbench.nets.hardware import Hardware
from lapbench.video.recordings import Recording

Model = Grader | Accumulator


def load_model(path: Path) -> Model:
    return (Accumulator if path.stem == "evidence" else Grader).load(path)


def variables_of(model: Model) -> list[str]:
    return sorted({each.name for each in model.card.variables}) if isinstance(model, Accumulator) else []


@dataclass(frozen=True)
class Answer:
    probabilities: np.ndarray
    """(windows, grades)."""
    moments_s: list[list[float]] | None = None


def grade_recording(
    recording: Recording, models: Mapping[str, Model], known: pd.DataFrame, hardware: Hardware
) -> dict[str, Answer]:
    """`known` is the case's row of variables. Models with the same settings share frames and tokens."""

    @cache
    def clip(frames: FramesParams) -> np.ndarray:
        return read_clip(recording, frames.model_copy(update={"reader": "pyav"}))

    @cache
    def tokens(frames: FramesParams, backbone: BackboneParams) -> np.ndarray:
        return encode(load_backbone(backbone), clip(frames), hardware)

    def answer(model: Model) -> Answer:
        if isinstance(model, Grader) and model.card.end_to_end:
            return Answer(model.predict(clip(model.card.frames), hardware))
        seen = tokens(model.card.frames, model.card.backbone)
        if isinstance(model, Grader):
            return Answer(model.predict(seen, hardware))
        return Answer(model.predict(seen, standardise(model.card.variables, known)[0]), model.moments(seen))

    return {name: answer(model) for name, model in models.items()}
