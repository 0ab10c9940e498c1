"""Another group's method as a class. It is asked window by window, and never handed a later frame or a name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
    """(frames, places, channels) float16, from the study's frozen backbone."""
    variables: Mapping[str, Any]


class Method(Protocol):
    def __init__(self, grades: list[int], seed: int, **options: Any) -> None: ...

    def fit(self, train: Sequence[tuple[Seen, int]], val: Sequence[tuple[Seen, int]]) -> None:
        """Takes whole operations, each with its grade."""

    def predict(self, seen: Seen) -> ArrayLike:
        """The probability of each of `grades`."""


@dataclass(frozen=True)
class Plugin:
    params: PluginParams
    grades: list[int]
    frames: Footage
    tokens: Footage
    variables: Mapping[str, Mapping[str, Any]]

    def _seen(self, case: str, window: int, copy: bool) -> Seen:
        count = window * self.frames.frames.per_window
        arrays = (np.array(each.clips([case])[0][:count], copy=copy) for each in (self.frames, self.tokens))
        return Seen(window, next(arrays), next(arrays), dict(self.variables.get(case, {})))

    def _ask(self, method: Method, case: str, window: int) -> np.ndarray:
        # A copy, since a slice of an array still leads to the rest of it.
        answer = np.array(method.predict(self._seen(case, window, copy=True)), float)
        if answer.shape != (len(self.grades),) or not ((answer >= 0).all() and abs(answer.sum() - 1) < 1e-3):
            raise UserError(f"{self.params.source}: predict must give {len(self.grades)} probabilities, not {answer}")
        return answer

    def train(self, fold: Fold, seed: int) -> Predict:
        try:
            make = resolve_name(self.params.source)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"params.yaml: the class {self.params.source} cannot be loaded ({error})") from None
        method, w_max = make(grades=list(self.grades), seed=seed, **self.params.options), self.frames.frames.w_max
        train, val = (
            [
                (self._seen(case, w_max, copy=False), self.grades[rank])
                for case, rank in zip(fold.cases[part], fold.ranks[part], strict=True)
            ]
            for part in ("train", "val")
        )
        method.fit(train, val)
        return lambda cases: np.array([[self._ask(method, case, at + 1) for at in range(w_max)] for case in cases])
