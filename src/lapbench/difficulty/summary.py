"""All that is reported of a method's runs, and of two methods side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lapbench.difficulty import metrics
from lapbench.difficulty.intervals import intervals
from lapbench.difficulty.predictions import Predictions

Runs = Sequence[Predictions]


def mean_score(runs: Runs, tau: float) -> metrics.Scores:
    return metrics.mean_scores([metrics.score(run.truth, run.probabilities, tau) for run in runs])


def _window(runs: Runs, at: int) -> dict[str, Any]:
    counts = (metrics.confusions(run.truth, run.probabilities[:, [at]].argmax(-1), len(run.grades)) for run in runs)
    return metrics.mean_scores([metrics.plain(metrics.agreement(each.sum(0))) for each in counts])


def summarise(runs: Runs, tau: float) -> dict[str, Any]:
    """Scores are means over the runs. The confusion matrix and the reliability bins count all runs' answers."""
    truth, probabilities = (np.concatenate([getattr(run, name) for run in runs]) for name in ("truth", "probabilities"))
    _, windows, grades = probabilities.shape
    cases, scores = len({case for run in runs for case in run.cases}), mean_score(runs, tau)
    confusion = metrics.confusions(truth, probabilities.argmax(-1), grades).sum(0) * windows
    return scores | {
        "tau": tau,
        "cases": cases,
        "runs": len(runs),
        "intervals": {
            name: None if scores[name] is None else ends for name, ends in intervals([(1, runs, tau)]).items()
        },
        "grades": runs[0].grades,
        "confusion": confusion.round().astype(int).tolist(),
        "by_window": [{"window": at + 1, "cases": cases, **_window(runs, at)} for at in range(windows)],
        "reliability": [
            {"answers": int(answers), "confidence": confidence / answers, "accuracy": right / answers}
            for answers, confidence, right in metrics.reliability(truth, probabilities).T.tolist()
            if answers
        ],
    }


def contrast(terms: Sequence[tuple[float, Runs, float]]) -> dict[str, Any]:
    """Each score's sum over (coefficient, runs, τ), such as a difference, with paired intervals."""
    ends, scores = intervals(terms), [mean_score(runs, tau) for _, runs, tau in terms]
    table = np.array([[each[name] for name in ends] for each in scores], float)
    values = metrics.plain(dict(zip(ends, np.array([term[0] for term in terms]) @ table, strict=True)))
    if len({tau for *_, tau in terms}) > 1:
        values["mean_es"] = None
    return values | {"intervals": {name: None if values[name] is None else ends[name] for name in ends}}
