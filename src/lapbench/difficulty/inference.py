"""Grades a new recording with trained models."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from lapbench.difficulty.backbone import Backbone, encode
from lapbench.difficulty.clips import read_clip
from lapbench.difficulty.grader import Grader
from lapbench.difficulty.settings import BackboneParams, FramesParams
from lapbench.nets.hardware import Hardware
from lapbench.video.recordings import Recording


def grade_recording(recording: Recording, graders: Mapping[str, Grader], hardware: Hardware) -> dict[str, np.ndarray]:
    """Each grader's probabilities, (windows, grades). Graders with the same settings share frames and tokens."""

    @cache
    def clip(frames: FramesParams) -> np.ndarray:
        return read_clip(recording, frames.model_copy(update={"reader": "pyav"}))

    @cache
    def tokens(frames: FramesParams, backbone: BackboneParams) -> np.ndarray:
        return encode(Backbone(backbone), clip(frames), hardware)

    return {
        name: each.predict(
            clip(each.card.frames) if each.card.end_to_end else tokens(each.card.frames, each.card.backbone), hardware
        )
        for name, each in graders.items()
    }
