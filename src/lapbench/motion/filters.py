"""Smoothing with a cut-off in hertz, so that one motion gives one answer at any frame rate."""

import numpy as np
from scipy.linalg import solveh_banded

STENCIL = np.array([1.0, -3, 3, -1])
# Past this the equations lose their precision, and the result is a parabola anyway.
MOST_STIFFNESS = 1e11


def low_pass(values: np.ndarray, step_s: float, cutoff_hz: float, weights: np.ndarray | None = None) -> np.ndarray:
    """Whittaker's smoother on third differences, for evenly spaced values. It needs no padding at the ends."""
    count = len(values)
    if count < len(STENCIL):
        return values
    bands = np.zeros((len(STENCIL), count))
    for offset in range(len(STENCIL)):
        bands[offset, : count - offset] = np.convolve(np.ones(count - 3), STENCIL[: 4 - offset] * STENCIL[offset:])
    bands *= min((2 * np.pi * cutoff_hz * step_s) ** -6, MOST_STIFFNESS)
    weights = np.ones(count) if weights is None else weights
    bands[0] += weights
    return solveh_banded(bands, weights * values, lower=True)


def speed_of_noise(step_s: float, cutoff_hz: float) -> float:
    """The root-mean-square speed left by `low_pass` of white noise whose removed part has unit variance."""
    omega = np.linspace(0, np.pi, 400)
    gain = 1 / (1 + (2 * np.sin(omega / 2) / (2 * np.pi * cutoff_hz * step_s)) ** 6)
    return float(np.sqrt(np.mean((gain * np.sin(omega) / step_s) ** 2) / np.mean((1 - gain) ** 2)))
