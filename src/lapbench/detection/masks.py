"""How well instrument masks agree with the truth."""

from dataclasses import dataclass

import numpy as np

from lapbench.data.masks import UNLABELLED
from lapbench.detection.examples import INSTRUMENT


@dataclass(frozen=True)
class Overlap:
    """Counts of pixels, which add up over pictures."""

    shared: int = 0
    true: int = 0
    found: int = 0

    @classmethod
    def of(cls, truth: np.ndarray, found: np.ndarray) -> "Overlap":
        """Of a (height, width) uint8 true mask and a boolean one. Unlabelled pixels do not count."""
        true = truth == INSTRUMENT
        return cls(int((true & found).sum()), int(true.sum()), int((found & (truth != UNLABELLED)).sum()))

    def __add__(self, other: "Overlap") -> "Overlap":
        return Overlap(self.shared + other.shared, self.true + other.true, self.found + other.found)

    @property
    def dice(self) -> float | None:
        """Pooled over all pixels; None where there is no instrument in either."""
        return 2 * self.shared / (self.true + self.found) if self.true + self.found else None
