"""Smoothing with a cut-off in hertz, so that one motion gives one answer at any frame rate. Paths are complex."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.linalg import solveh_banded
from scipy.signal import butter, sosfiltfilt

THIRD_DIFFERENCE = np.array([1.0, -3, 3, -1])
# Past this the equations lose their precision, and the result is a parabola anyway.
MOST_STIFFNESS = 1e11
# The cut-offs that cross-validation chooses among.
CUTOFFS_HZ = np.geomspace(0.2, 12.8, 13)
# It takes the lowest whose error is within this factor of the best, since the errors are themselves noisy.
AS_GOOD = 1.05


@lru_cache(64)
def _butterworth(share_of_nyquist: float) -> np.ndarray:
    return butter(4, share_of_nyquist, output="sos")


def low_pass(path: np.ndarray, step_s: float, cutoff_hz: float) -> np.ndarray:
    """A sharp filter with no lag, for even samples. Motion at 0.7 of the cut-off keeps over 94% of its size."""
    share_of_nyquist = round(2 * cutoff_hz * step_s, 2)
    if share_of_nyquist > 0.9 or len(path) < 5:
        return path
    steps = np.diff(path)
    smooth = sosfiltfilt(_butterworth(share_of_nyquist), steps, padtype="even", padlen=min(len(steps) - 1, 24))
    return np.append(path[0], path[0] + np.cumsum(smooth))


def whittaker(path: np.ndarray, weights: np.ndarray, step_s: float, cutoff_hz: float) -> np.ndarray:
    """Whittaker's smoother on third differences, for an evenly sampled path. Samples of weight 0 are filled in."""
    count = len(path)
    if count < len(THIRD_DIFFERENCE):
        return path
    bands = np.zeros((len(THIRD_DIFFERENCE), count))
    for offset in range(len(THIRD_DIFFERENCE)):
        products = THIRD_DIFFERENCE[: 4 - offset] * THIRD_DIFFERENCE[offset:]
        bands[offset, : count - offset] = np.convolve(np.ones(count - 3), products)
    bands *= min((2 * np.pi * cutoff_hz * step_s) ** -6, MOST_STIFFNESS)
    weights = weights + 1e-9
    bands[0] += weights
    return solveh_banded(bands, weights * path, lower=True)


def cutoff_of_jitter(paths: Sequence[np.ndarray], weights: Sequence[np.ndarray], step_s: float) -> float:
    """The cut-off for `whittaker` at which it best foretells samples that it was not shown.

    Jitter cannot be foretold, and motion can. So jitter is smoothed away, and a clean stroke is kept however quick.
    """
    errors = np.zeros(len(CUTOFFS_HZ))
    for path, weight in zip(paths, weights, strict=True):
        hidden = np.flatnonzero(weight)[2:-2:3]
        shown = weight.copy()
        shown[hidden] = 0
        for at, cutoff_hz in enumerate(CUTOFFS_HZ if len(hidden) else []):
            errors[at] += np.abs(whittaker(path, shown, step_s, cutoff_hz) - path)[hidden].sum()
    return float(CUTOFFS_HZ[np.argmax(errors <= AS_GOOD * errors.min()) if errors.any() else -1])
