"""Tracks cut into unbroken stretches, smoothed and differentiated."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import make_interp_spline
from scipy.signal import savgol_filter

from lapbench.motion.settings import MotionParams

# Times in tables are rounded; a departure from an even grid this small is not real.
ROUNDING_S = 1e-3


@dataclass(frozen=True)
class Stretch:
    position: np.ndarray
    """(n, 2), smoothed."""
    rates: tuple[np.ndarray, ...]
    """Speed, acceleration and jerk as (n,) magnitudes; as many of them as n - 1 steps can show."""


@cache
def _weights(window: int, order: int) -> np.ndarray:
    """(derivative, place, window): SciPy's filter as a matrix, since it would work that out again for each stretch."""
    return np.stack([savgol_filter(np.eye(window), window, order, rank, axis=0) for rank in range(4)])


def smooth(time_s: np.ndarray, position: np.ndarray, params: MotionParams) -> Stretch:
    """Savitzky-Golay. The window is at least order + 2 samples, and shrinks to fit a short stretch."""
    count = len(time_s)
    if count == 1:
        return Stretch(position, ())
    grid, step_s = np.linspace(time_s[0], time_s[-1], count, retstep=True)
    if np.abs(time_s - grid).max() > ROUNDING_S:  # The filter needs even steps.
        position = make_interp_spline(time_s, position, k=min(3, count - 1))(grid)
    window = min(max(round(params.window_s / step_s), params.order + 2) | 1, count)
    order = min(params.order, count - 1)
    weights = _weights(window, order) / step_s ** np.arange(4)[:, None, None]
    if window == count:
        series = list(weights[: order + 1] @ position)
    else:
        half = window // 2
        middle = np.einsum("rw,naw->rna", weights[:, half], sliding_window_view(position, window, axis=0))
        ends = weights[:, :half] @ position[:window], weights[:, half + 1 :] @ position[-window:]
        series = list(np.concatenate([ends[0], middle, ends[1]], 1))
    return Stretch(series[0], tuple(np.linalg.norm(rate, axis=1) for rate in series[1:]))


def stretches(rows: pd.DataFrame, frames: pd.DataFrame, step_s: float, params: MotionParams) -> Iterator[Stretch]:
    """Cuts one tool's rows wherever the track changes, the tool went unseen, or no frame was looked at for a while."""
    rows = rows.sort_values(["track", "frame"])
    time_s, place = rows["time_s"].to_numpy(), np.searchsorted(frames["frame"], rows["frame"])
    centres = (rows[["x1", "y1"]].to_numpy() + rows[["x2", "y2"]].to_numpy()) / 2
    broken = (np.diff(rows["track"].to_numpy(int)) != 0) | (np.diff(place) != 1)
    broken |= (np.diff(frames["run"].to_numpy()[place]) != 0) | (np.diff(time_s) > max(params.gap_s, 1.5 * step_s))
    cuts = np.flatnonzero(broken) + 1
    for times, points in zip(np.split(time_s, cuts), np.split(centres, cuts), strict=True):
        yield smooth(times, points, params)
