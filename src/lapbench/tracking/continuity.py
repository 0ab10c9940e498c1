"""How an instrument's box goes on from one sighting to the next.

Each of a box's features (its centre's x and y, its size and its elongation) wanders around a mean of the instrument's
own, as a Gaussian process with a Matérn 3/2 kernel. Over a short time that is motion at a constant velocity, which
carries two instruments past each other. After a long gap only the mean is left. A Kalman filter gives the likelihood.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.tracking.geometry import centres, elongation

# The values that a fit chooses from: how long a feature remembers, and the detector's share of its spread.
_MEMORIES_S = np.array([0.5, 1, 2, 3, 5, 8, 14, 25])
_NOISE_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 0.95])
_FIT_SAMPLES = 200
# Means and spreads are drawn towards the starting ones as if this many boxes had shown those.
_PRIOR_SAMPLES = 4
_LEAST_SPREAD = 0.05


def features_of(boxes: pd.DataFrame) -> np.ndarray:
    """(n, 4): the centre in half diagonals, the log of the side of a square of equal area, and the elongation."""
    area = ((boxes["x2"] - boxes["x1"]) * (boxes["y2"] - boxes["y1"])).to_numpy(float)
    return np.column_stack([centres(boxes), np.log(area) / 2, elongation(boxes)])


def no_belief(*shape: int) -> np.ndarray:
    """The filter's state before any box: (5, *shape), where the last axis is the features'.

    It holds the value and the velocity, then the three entries by which their covariance differs from its long-run
    one. Values are in spreads from the mean, and velocities are scaled to have the same long-run variance.
    """
    return np.zeros((5, *shape))


def observe(
    belief: np.ndarray, gap_s: np.ndarray, value: np.ndarray, memory_s: np.ndarray, noise_share: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The belief after seeing `value`, `gap_s` after the last box, and that value's log likelihood up to a constant."""
    position, velocity, excess_pp, excess_pv, excess_vv = belief
    elapsed = np.sqrt(3) * gap_s / memory_s
    decay = np.exp(-elapsed)
    # The transition matrix is [[stay, drift], [-drift, coast]].
    drift = decay * elapsed
    stay = decay + drift
    coast = decay - drift
    expected = stay * position + drift * velocity
    velocity = coast * velocity - drift * position
    first_row = (stay * excess_pp + drift * excess_pv, stay * excess_pv + drift * excess_vv)
    excess_vv = drift * (drift * excess_pp - 2 * coast * excess_pv) + coast**2 * excess_vv
    excess_pp = stay * first_row[0] + drift * first_row[1]
    excess_pv = coast * first_row[1] - drift * first_row[0]

    error = value - expected
    error_variance = 1 + excess_pp
    position_variance = error_variance - noise_share**2
    position_gain = position_variance / error_variance
    velocity_gain = excess_pv / error_variance
    updated = (
        expected + position_gain * error,
        velocity + velocity_gain * error,
        excess_pp - position_gain * position_variance,
        excess_pv - position_gain * excess_pv,
        excess_vv - velocity_gain * excess_pv,
    )
    log_likelihood = -(error**2 / error_variance + np.log(error_variance)) / 2
    return np.array(updated), log_likelihood


@dataclass(frozen=True)
class Habits:
    """How the instruments of one kind move in one case."""

    means: np.ndarray
    """(instruments, features)."""
    spreads: np.ndarray
    """(features,), around those means."""
    memory_s: np.ndarray
    """(features,)."""
    noise_share: np.ndarray
    """(features,)."""

    @classmethod
    def before_fitting(cls, features: np.ndarray, count: int) -> "Habits":
        """For `count` instruments that are all alike, from (n, features) of their boxes."""
        means = np.tile(features.mean(0), (count, 1))
        spreads = np.maximum(features.std(0), _LEAST_SPREAD)
        return cls(means, spreads, np.full(len(spreads), 5.0), np.array([0.1, 0.1, 0.4, 0.4]))

    @classmethod
    def fit(cls, features: np.ndarray, time_s: np.ndarray, slots: np.ndarray, count: int) -> "Habits":
        """The likeliest habits, given which instrument each box shows."""
        start = cls.before_fitting(features, count)
        rows_by_slot = [np.flatnonzero(slots == slot) for slot in range(count)]
        sums = np.array([features[rows].sum(0) for rows in rows_by_slot])
        sizes = np.bincount(slots, minlength=count)[:, None]
        means = (sums + _PRIOR_SAMPLES * start.means) / (sizes + _PRIOR_SAMPLES)
        deviations = features - means[slots]
        variances = (np.square(deviations).sum(0) + _PRIOR_SAMPLES * start.spreads**2) / (len(slots) + _PRIOR_SAMPLES)
        spreads = np.maximum(np.sqrt(variances), _LEAST_SPREAD)

        memories_s, noise_shares = (grid.reshape(-1, 1) for grid in np.meshgrid(_MEMORIES_S, _NOISE_SHARES))
        fits = np.zeros((len(memories_s), len(spreads)))
        for rows in rows_by_slot:
            rows = rows[np.argsort(time_s[rows])][:_FIT_SAMPLES]
            belief = no_belief(*fits.shape)
            for row, gap_s in zip(rows, np.diff(time_s[rows], prepend=0), strict=True):
                belief, fit = observe(belief, abs(gap_s), deviations[row] / spreads, memories_s, noise_shares)
                fits += fit
        best = fits.argmax(0)
        return cls(means, spreads, memories_s[best, 0], noise_shares[best, 0])
