"""The best that can be said of a simulated operation's voted grade from the findings shown so far."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from lapbench.phantom.findings import CORRELATION, RATERS, SHARE_OF_LEVEL, grades

LEVELS = np.array(list(product(*(range(len(shares)) for shares in SHARE_OF_LEVEL.values()))))
"""(combinations, findings)."""


def prior() -> np.ndarray:
    """The probability of each combination of levels, by quadrature over the hidden severity."""
    severity, weights = np.polynomial.hermite_e.hermegauss(60)
    joint = np.ones((len(LEVELS), len(severity)))
    for levels, shares in zip(LEVELS.T, SHARE_OF_LEVEL.values(), strict=True):
        cuts = ndtri(np.cumsum([0, *shares]).clip(0, 1))[:, None]
        joint *= np.diff(ndtr((cuts - CORRELATION * severity) / np.sqrt(1 - CORRELATION**2)), axis=0)[levels]
    return joint @ weights / weights.sum()


def vote_given_levels(scale: str, on_scale: Sequence[int]) -> np.ndarray:
    """(combinations, grades): the distribution of the three raters' median."""
    graded = np.array([grades(dict(zip(SHARE_OF_LEVEL, levels, strict=True)))[scale] for levels in LEVELS])
    at_most = []
    for low, high in RATERS.values():
        seen = np.ones((len(LEVELS), len(LEVELS)))
        for levels in LEVELS.T:
            slips = zip((-1, 0, 1), (low, 1 - low - high, high), strict=True)
            seen *= sum(chance * ((levels + slip).clip(0, levels.max())[:, None] == levels) for slip, chance in slips)
        at_most.append(seen @ (graded[:, None] <= np.arange(graded.max() + 1)))
    a, b, c = at_most
    return np.diff(a * b + a * c + b * c - 2 * a * b * c, prepend=0).clip(0)[:, on_scale]


def oracle(findings: pd.DataFrame, onset_s: tuple[float, float], seen_s: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """(windows, grades) for one case's rows of `truth/findings.csv`, given the last instant seen in each window.

    A finding that has not shown is either absent or still to come, and the later it gets the likelier absent.
    """
    by_name = findings.set_index("name").loc[list(SHARE_OF_LEVEL)]
    level = by_name["level"].to_numpy()
    start_s = by_name["start_s"].to_numpy()
    shown = (level > 0) & (start_s < seen_s[:, None, None])
    to_come = np.interp(seen_s, onset_s, [1, 0])[:, None, None]
    likelihood = np.where(shown, level == LEVELS, np.where(LEVELS == 0, 1, to_come)).prod(-1)
    joint = (likelihood * prior()) @ votes + 1e-12
    return joint / joint.sum(1, keepdims=True)
