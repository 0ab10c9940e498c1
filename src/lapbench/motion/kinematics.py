"""From the tips' steps to their speed, acceleration and jerk, in diameters of the view and seconds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from lapbench.motion.filters import AS_GOOD, cutoff_of_jitter, low_pass, whittaker
from lapbench.motion.pixel import RATES
from lapbench.motion.settings import CorrectedParams

# With samples further apart than this, jitter cannot be told from motion.
JITTER_SHOWS_S = 0.26
# Jitter is judged on at most this many samples of each track.
JITTER_SAMPLES = 3000
# A rate is averaged over these moments, in steps from the middle of its step.
WITHIN_A_STEP = np.array([-0.375, -0.125, 0.125, 0.375])


@dataclass(frozen=True)
class _Stretch:
    """One tip's unbroken path, on an even grid of times."""

    rows: np.ndarray
    """The positions of its rows among the steps."""
    grid_s: np.ndarray
    path: np.ndarray
    weights: np.ndarray
    """1 at the grid's times that have a row near them, and 0 in a gap."""

    @property
    def step_s(self) -> float:
        return float(self.grid_s[1] - self.grid_s[0])


def _degree(count: int) -> int:
    return 5 if count > 7 else 3 if count > 3 else 1


def _on_grid(rows: np.ndarray, times_s: np.ndarray, steps: np.ndarray, step_s: float) -> _Stretch:
    times_s = times_s[rows]
    path = np.append(0, np.cumsum(steps[rows[1:]]))
    grid_s = np.linspace(times_s[0], times_s[-1], max(2, 1 + round(np.ptp(times_s) / step_s)))
    weights = np.zeros(len(grid_s))
    weights[np.rint((times_s - times_s[0]) / (grid_s[1] - grid_s[0])).astype(int)] = 1
    return _Stretch(rows, grid_s, make_interp_spline(times_s, path, k=min(3, _degree(len(rows))))(grid_s), weights)


def _smoothed_or_still(stretch: _Stretch, cutoff_hz: float) -> np.ndarray:
    """A tip is at rest if standing still fits its positions about as well as the smoothed path does."""
    path = stretch.path
    smooth = whittaker(path, stretch.weights, stretch.step_s, cutoff_hz)
    if np.abs(path - path.mean()) @ stretch.weights < AS_GOOD * np.abs(path - smooth) @ stretch.weights:
        return np.zeros_like(path)
    return smooth


def _without_jitter(stretches: list[_Stretch], step_s: float) -> list[np.ndarray]:
    """For a track whose steps are differences of positions."""
    if step_s > JITTER_SHOWS_S:
        return [stretch.path for stretch in stretches]
    longest = sorted(stretches, key=lambda stretch: -len(stretch.path))[:10]
    paths = [stretch.path[:JITTER_SAMPLES] for stretch in longest]
    cutoff_hz = cutoff_of_jitter(paths, [stretch.weights[:JITTER_SAMPLES] for stretch in longest], step_s)
    return [_smoothed_or_still(stretch, cutoff_hz) for stretch in stretches]


def _samples(stretch: _Stretch, path: np.ndarray, times_s: np.ndarray, max_hz: float) -> dict[str, np.ndarray]:
    """Halfway between the grid's times. A spline keeps the size of a stroke that only a few frames show."""
    spline = make_interp_spline(stretch.grid_s, low_pass(path, stretch.step_s, max_hz), k=_degree(len(path)))
    middles_s = stretch.grid_s[1:] - stretch.step_s / 2
    within_s = middles_s[:, None] + stretch.step_s * WITHIN_A_STEP
    return {
        "row": stretch.rows[np.searchsorted(times_s[stretch.rows], middles_s)],
        "stretch": np.full(len(middles_s), stretch.rows[0]),
        "time_s": middles_s,
        "lasts_s": np.full(len(middles_s), stretch.step_s),
        "heading": spline(middles_s, 1),
        **{name: np.abs(spline(within_s, order)).mean(1) for order, name in enumerate(RATES, 1)},
    }


def kinematics(steps: pd.DataFrame, params: CorrectedParams) -> pd.DataFrame:
    """Even samples of the measured part of `own_steps`, each with the other columns of the row that it leads to.

    A sample has `stretch`, `time_s`, `lasts_s`, the complex `heading`, and `velocity`, `acceleration` and `jerk`.
    """
    times_s = steps["time_s"].to_numpy()
    moves = steps["step"].to_numpy()
    parts = []
    for rows in steps.groupby("track").indices.values():
        runs = [run for run in np.split(rows, np.flatnonzero(np.isnan(moves[rows]))) if len(run) > 1]
        if not runs:
            continue
        gaps_s = np.concatenate([np.diff(times_s[run]) for run in runs])
        step_s = float(np.median(gaps_s[gaps_s < 1.5 * np.quantile(gaps_s, 0.25)]))
        stretches = [_on_grid(run, times_s, moves, step_s) for run in runs]
        from_pixels = steps["from_pixels"].iloc[rows[0]]
        paths = [stretch.path for stretch in stretches] if from_pixels else _without_jitter(stretches, step_s)
        parts += [_samples(*pair, times_s, params.max_hz) for pair in zip(stretches, paths, strict=True)]
    if not parts:
        return pd.DataFrame()
    samples = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    about = steps.drop(columns=["time_s", "step", "there_s"]).iloc[samples.pop("row")]
    return pd.concat([samples, about.reset_index(drop=True)], axis=1)
