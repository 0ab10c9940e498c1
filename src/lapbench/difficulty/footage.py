"""The graded cases' tokens or frames, as the frames and features stages leave them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lapbench.core.files import read_json
from lapbench.data.activity import Source
from lapbench.difficulty.folds import Fold
from lapbench.difficulty.settings import BackboneParams, FramesParams, inputs_in_words

CARD_FIELDS = ("synthetic", "frames", "backbone", "channels", "signals", "activity_source", "backbone_digest")


def join_tokens(frame_tokens: np.ndarray | None, signals: np.ndarray) -> np.ndarray:
    """(frames, places, channels): each of a frame's tokens, followed by its second's (frames, signals) activity.

    With no frames there is one place, which holds only the activity.
    """
    if frame_tokens is None:
        return signals[:, None]
    count = min(len(frame_tokens), len(signals))
    at_each_place = np.repeat(signals[:count, None], frame_tokens.shape[1], axis=1)
    return np.concatenate([frame_tokens[:count], at_each_place], axis=-1)


@dataclass(frozen=True)
class Footage:
    """Where each case's clip lies, and what a model's card must say of it."""

    synthetic: bool
    frames: FramesParams
    backbone: BackboneParams
    channels: int
    keys: Mapping[str, str]
    """What each case's tokens depend on."""
    files: Mapping[str, Path]
    signals: list[str] = field(default_factory=list)
    activity_source: Source | None = None
    backbone_digest: str | None = None

    @classmethod
    def load(cls, features: Path) -> "Footage":
        """The tokens in the features stage's folder."""
        about = read_json(features / "about.json")
        return cls(
            synthetic=about["synthetic"],
            frames=FramesParams(**about["frames"]),
            backbone=BackboneParams(**about["backbone"]),
            channels=about["channels"],
            keys=about["keys"],
            files={case: features / f"{case}.npy" for case in about["keys"]},
            signals=about["signals"],
            activity_source=about["activity_source"],
            backbone_digest=about["backbone_digest"],
        )

    def as_frames(self, folder: Path) -> "Footage":
        """With the frames themselves as clips, and no activity: for a backbone that is trained too."""
        files = {case: folder / f"{case}.npy" for case in self.files}
        return replace(self, files=files, channels=self.frame_channels, signals=[], activity_source=None)

    @property
    def frame_channels(self) -> int:
        return self.channels - len(self.signals)

    @property
    def inputs(self) -> str:
        """What a model on these clips takes, in words."""
        return inputs_in_words(self.frame_channels > 0, self.activity_source)

    @property
    def for_card(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CARD_FIELDS}

    def seen_in(self, fold: Fold) -> list[tuple[list[str], list[int]]]:
        """What a model trained on this fold depends on. Test cases play no part."""
        return [
            ([self.keys[case] for case in fold.cases[part]], fold.ranks[part].tolist()) for part in ("train", "val")
        ]

    def clips(self, cases: Sequence[str]) -> list[np.ndarray]:
        """Each case's clip, mapped from its file."""
        return [np.asarray(np.load(self.files[case], mmap_mode="r")) for case in cases]
