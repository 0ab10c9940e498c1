"""Smooth random functions of time and space. Time is continuous, so any frame rate films the same operation."""

from dataclasses import dataclass

import numpy as np

from lapbench.core.opencv import cv2


def ease(x: np.ndarray | float) -> np.ndarray:
    """The minimum-jerk step from 0 to 1, which human reaching follows."""
    x = np.clip(x, 0, 1)
    return x**3 * (10 + x * (6 * x - 15))


def pulse(time_s: np.ndarray, start_s: float, end_s: float, ramp_s: float) -> np.ndarray:
    """Rises to 1 after `start_s` and is back at 0 by `end_s`."""
    return ease((time_s - start_s) / ramp_s) * ease((end_s - time_s) / ramp_s)


@dataclass(frozen=True)
class Wander:
    """A sum of slow sines with unit variance."""

    frequencies_hz: np.ndarray
    phases: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, low_hz: float, high_hz: float) -> "Wander":
        """With frequencies in this band."""
        return cls(rng.uniform(low_hz, high_hz, 4), rng.uniform(0, 2 * np.pi, 4))

    def __call__(self, time_s: np.ndarray) -> np.ndarray:
        return np.sin(2 * np.pi * time_s[:, None] * self.frequencies_hz + self.phases).sum(1) / np.sqrt(2)


def noise(rng: np.random.Generator, shape: tuple[int, int], *cells: float) -> np.ndarray:
    """A field of about unit variance, with blobs of each of the given sizes in pixels."""
    height, width = shape
    field = np.zeros(shape, np.float32)
    for cell in cells:
        coarse = rng.standard_normal((int(height / cell) + 2, int(width / cell) + 2), dtype=np.float32)
        field += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return field / np.float32(np.sqrt(len(cells)))
