"""Another group's method as a class. It is asked window by window, and never handed a later frame or a name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from lapbench.core.errors import UserError
from lapbench.difficulty.folds import Fold, Predict
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.settings import PluginParams


@dataclass(frozen=True)
class Seen:
    """An operation up to the end of a window."""

    window: int
    frames: np.ndarray
    """(frames, size, size, 3) uint8 RGB."""
    tokens: np.ndarray
    """(frames, places, channels) float16, from the study's frozen backbone. Both are empty in a study of activity."""
    variables: Mapping[str, Any]
    activity: Mapping[str, np.ndarray]
    """(frames,) for each signal, with NaN where it is unknown."""


class GradingMethod(Protocol):
    def __init__(self, grades: list[int], seed: int, **options: Any) -> None: ...

    def fit(self, train: Sequence[tuple[Seen, int]], val: Sequence[tuple[Seen, int]]) -> None:
        """Takes whole operations, each with its grade."""

    def predict(self, seen: Seen) -> ArrayLike:
        """The probability of each of `grades`."""


@dataclass(frozen=True)
class Plugin:
    params: PluginParams
    grades: list[int]
    frames_folder: Path
    footage: Footage
    variables: Mapping[str, Mapping[str, Any]]

    def _seen(self, case: str, window: int, copy: bool) -> Seen:
        footage = self.footage
        count = window * footage.frames.per_window
        joined = footage.clips([case])[0][:count]
        tokens = np.array(joined[..., : footage.frame_channels], copy=copy)
        frames = np.empty((count, 0, 0, 3), np.uint8)
        if footage.frame_channels:
            frames = np.array(np.load(self.frames_folder / f"{case}.npy", mmap_mode="r")[:count], copy=copy)
        activity = dict(zip(footage.signals, joined[:, 0, footage.frame_channels :].T.copy(), strict=True))
        variables = dict(self.variables.get(case, {}))
        return Seen(window, frames, tokens, variables, activity)

    def _ask(self, method: GradingMethod, case: str, window: int) -> np.ndarray:
        # A copy, since a slice of an array still leads to the rest of it.
        answer = np.array(method.predict(self._seen(case, window, copy=True)), float)
        if answer.shape != (len(self.grades),) or not ((answer >= 0).all() and abs(answer.sum() - 1) < 1e-3):
            raise UserError(f"{self.params.source}: predict must give {len(self.grades)} probabilities, not {answer}")
        return answer

    def train(self, fold: Fold, seed: int) -> Predict:
        """Makes the class anew and fits it on one fold."""
        try:
            make = resolve_name(self.params.source)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"params.yaml: the class {self.params.source} cannot be loaded ({error})") from None
        method = make(grades=list(self.grades), seed=seed, **self.params.options)
        w_max = self.footage.frames.w_max
        train, val = (
            [
                (self._seen(case, w_max, copy=False), self.grades[rank])
                for case, rank in zip(fold.cases[part], fold.ranks[part], strict=True)
            ]
            for part in ("train", "val")
        )
        method.fit(train, val)
        return lambda cases: np.array([[self._ask(method, case, at + 1) for at in range(w_max)] for case in cases])
