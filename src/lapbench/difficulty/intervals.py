"""95% intervals from a Bayesian bootstrap over cases, each case with all its windows, seeds and repeats.

With a few dozen cases, a plain bootstrap cannot show the mistakes, or the rare grades, that the sample happens to
lack. So each end of the interval is taken with a little more weight on pseudo-cases that pull its way: always
wrong for one end, always right for the other. For the top-1 of single answers this gives Clopper and Pearson's
interval.
"""

from collections.abc import Sequence

import numpy as np

from lapbench.difficulty import metrics
from lapbench.difficulty.predictions import Predictions

DRAWS = 2000
# In cases. In a difference, a pseudo-case pulls on both methods, so less does the same.
PSEUDO_CASES = 1.0
PSEUDO_CASES_IN_A_DIFFERENCE = 0.75
# Macro F1 gives a rare grade as much say as a common one, so what the sample lacks matters more.
FOR_F1 = 2

Intervals = dict[str, list[float] | None]


def _by_case(runs: Sequence[Predictions], cases: np.ndarray, tau: float) -> np.ndarray:
    """(runs, cases, tallies), with zeros for a case that a run lacks."""
    by_run = [metrics.tallies(run.truth, run.probabilities, tau) for run in runs]
    tallies = np.zeros((len(runs), len(cases), by_run[0].shape[1]))
    for row, run, values in zip(tallies, runs, by_run, strict=True):
        np.add.at(row, np.searchsorted(cases, run.cases), values)
    return tallies


def _pseudo_cases(runs: Sequence[Predictions], right: bool) -> np.ndarray:
    """(grades, tallies): a case of each grade. Log loss has no worst value, so the extremes seen stand in."""
    windows, grades = runs[0].probabilities.shape[1:]
    losses = np.concatenate([metrics.log_loss(run.truth, run.probabilities) for run in runs])
    one_hot = np.eye(grades)
    counts = one_hot[:, :, None] * (one_hot if right else (1 - one_hot) / (grades - 1))[:, None]
    best_es = metrics.mean_es(np.zeros(1, int), np.ones((1, windows, 1)), 0)[0]
    means = [best_es, 1, losses.min()] if right else [0, 0, losses.max()]
    return np.column_stack([counts.reshape(grades, -1), np.tile(means, (grades, 1))])


def intervals(terms: Sequence[tuple[float, Sequence[Predictions], float]], draws: int = DRAWS) -> Intervals:
    """For each score, the interval of a sum over (coefficient, a method's runs, its τ). One term gives a method's own
    interval; coefficients 1 and −1 give a paired difference. A method's score is its mean over its runs.
    """
    cases = np.unique([case for _, runs, _ in terms for run in runs for case in run.cases])
    _, first_runs, _ = terms[0]
    grades = len(first_runs[0].grades)
    rng = np.random.default_rng(0)
    weights = rng.standard_exponential((draws, len(cases)))
    pseudo_cases = PSEUDO_CASES if len(terms) == 1 else PSEUDO_CASES_IN_A_DIFFERENCE
    pseudo_weights = rng.standard_gamma(pseudo_cases / grades, (draws, grades))
    ends: list[dict[str, np.ndarray]] = [{}, {}]
    for coefficient, runs, tau in terms:
        totals = weights @ _by_case(runs, cases, tau)
        for end, favoured in zip(ends, (coefficient < 0, coefficient > 0), strict=True):
            pull = pseudo_weights @ _pseudo_cases(runs, favoured)
            scores = metrics.from_tallies(totals + pull) | {"f1": metrics.from_tallies(totals + FOR_F1 * pull)["f1"]}
            for name, values in scores.items():
                end[name] = end.get(name, 0) + coefficient * values.mean(0)
    bounds = {name: np.quantile([end[name] for end in ends], [0.025, 0.975], axis=1) for name in ends[0]}
    return {
        name: None if np.isnan(values).any() else [float(values.min()), float(values.max())]
        for name, values in bounds.items()
    }
