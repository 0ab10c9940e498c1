"""All that is reported of a method's runs, and of two methods side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lapbench.difficulty import metrics
from lapbench.difficulty.intervals import intervals
from lapbench.difficulty.predictions import Predictions

Runs = Sequence[Predictions]


def mean_score(runs: Runs, tau: float) -> metrics.Scores:
    """Each score's mean over the runs."""
    return metrics.mean_scores([metrics.score(run.truth, run.probabilities, tau) for run in runs])


def _at_window(runs: Runs, window: int) -> Runs:
    return [replace(run, probabilities=run.probabilities[:, [window - 1]]) for run in runs]


def _agreement(runs: Runs) -> metrics.Scores:
    named = [metrics.pooled_agreement(run.truth, run.probabilities.argmax(-1), len(run.grades)) for run in runs]
    return metrics.mean_scores(named)


def summarise(runs: Runs, tau: float) -> dict[str, Any]:
    """Scores are means over the runs. The confusion matrix and the reliability bins count all runs' answers."""
    truth = np.concatenate([run.truth for run in runs])
    probabilities = np.concatenate([run.probabilities for run in runs])
    _, windows, grades = probabilities.shape
    cases = len({case for run in runs for case in run.cases})
    scores = mean_score(runs, tau)
    confusion = metrics.confusions(truth, probabilities.argmax(-1), grades).sum(0) * windows
    ends = intervals([(1, runs, tau)])
    return scores | {
        "tau": tau,
        "cases": cases,
        "runs": len(runs),
        "intervals": {name: None if scores[name] is None else ends[name] for name in ends},
        "grades": runs[0].grades,
        "confusion": confusion.round().astype(int).tolist(),
        "by_window": [
            {"window": window, "cases": cases, **_agreement(_at_window(runs, window))}
            for window in range(1, windows + 1)
        ],
        "reliability": [
            {"answers": int(answers), "confidence": confidence / answers, "accuracy": right / answers}
            for answers, confidence, right in metrics.reliability(truth, probabilities).T.tolist()
            if answers
        ],
    }


def contrast(terms: Sequence[tuple[float, Runs, float]]) -> dict[str, Any]:
    """Each score's sum over (coefficient, runs, τ), such as a difference, with paired intervals."""
    ends = intervals(terms)
    scores = [mean_score(runs, tau) for _, runs, tau in terms]
    table = np.array([[each[name] for name in ends] for each in scores], float)
    coefficients = np.array([coefficient for coefficient, _, _ in terms])
    values = metrics.plain(dict(zip(ends, coefficients @ table, strict=True)))
    if len({tau for _, _, tau in terms}) > 1:
        values["mean_es"] = None
    return values | {"intervals": {name: None if values[name] is None else ends[name] for name in ends}}


def qwk_by_window(terms: Sequence[tuple[float, Runs]]) -> list[dict[str, Any]]:
    """`qwk` and its `interval` at each window, for a sum over (coefficient, runs)."""
    _, first_runs = terms[0]
    rows = []
    for window in range(1, first_runs[0].probabilities.shape[1] + 1):
        scores = contrast([(coefficient, _at_window(runs, window), 0) for coefficient, runs in terms])
        rows.append({"qwk": scores["qwk"], "interval": scores["intervals"]["qwk"]})
    return rows


def _mean_es(runs: Runs, tau: float) -> float:
    truth = np.concatenate([run.truth for run in runs])
    return float(metrics.mean_es(truth, np.concatenate([run.probabilities for run in runs]), tau).mean())


def best_tau(validation: Runs, choices: Sequence[float]) -> float:
    """The choice with the highest meanES on the validation cases, and of several such the strictest."""
    return max(choices, key=lambda tau: (round(_mean_es(validation, tau), 9), tau))


def mean_es_at(runs: Runs, tau: float, *, with_interval: bool) -> dict[str, Any]:
    """`tau`, `mean_es` and `intervals`."""
    ends = intervals([(1, runs, tau)])["mean_es"] if with_interval else None
    return {"tau": tau, "mean_es": _mean_es(runs, tau), "intervals": {"mean_es": ends}}
