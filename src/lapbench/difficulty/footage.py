"""The graded cases' frames or tokens, as the frames and features stages leave them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lapbench.core.files import read_json
from lapbench.difficulty.folds import Fold
from lapbench.difficulty.settings import BackboneParams, FramesParams


@dataclass(frozen=True)
class Footage:
    synthetic: bool
    frames: FramesParams
    backbone: BackboneParams
    channels: int
    keys: Mapping[str, str]
    """What each case's tokens depend on."""
    files: Mapping[str, Path]

    @classmethod
    def load(cls, features: Path, frames: Path | None = None) -> "Footage":
        """With `frames`, the clips are the frames themselves."""
        about = read_json(features / "about.json")
        files = {case: (frames or features) / f"{case}.npy" for case in about["keys"]}
        params = FramesParams(**about["frames"]), BackboneParams(**about["backbone"])
        return cls(about["synthetic"], *params, about["channels"], about["keys"], files)

    @property
    def for_card(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("synthetic", "frames", "backbone", "channels")}

    def seen_in(self, fold: Fold) -> list[tuple[list[str], list[int]]]:
        """What a model trained on this fold depends on. Test cases play no part."""
        return [
            ([self.keys[case] for case in fold.cases[part]], fold.ranks[part].tolist()) for part in ("train", "val")
        ]

    def clips(self, cases: Sequence[str]) -> list[np.ndarray]:
        return [np.asarray(np.load(self.files[case], mmap_mode="r")) for case in cases]
