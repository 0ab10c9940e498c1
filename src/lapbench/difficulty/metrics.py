"""Scores of grade predictions. `truth` is (cases,) ranks on the scale; `probabilities` is (cases, windows, grades)."""

import numpy as np

ES_HORIZONS = (1, 3, 5)

Scores = dict[str, float | None]


def agreement(truth: np.ndarray, predicted: np.ndarray, grades: int) -> Scores:
    """Top-1, macro F1 over all the scale's grades, and quadratic weighted kappa, which one lone grade leaves None."""
    counts = np.bincount(truth * grades + predicted, minlength=grades**2).reshape(grades, grades)
    true, named, right = counts.sum(1), counts.sum(0), counts.diagonal()
    distance = np.subtract.outer(np.arange(grades), np.arange(grades)) ** 2
    by_chance = (distance * np.outer(true, named)).sum() / counts.sum()
    return {
        "top1": float(right.sum() / counts.sum()),
        "f1": float((2 * right / np.maximum(true + named, 1)).mean()),
        "qwk": float(1 - (distance * counts).sum() / by_chance) if by_chance else None,
    }


def mean_es(truth: np.ndarray, probabilities: np.ndarray, tau: float) -> float:
    """Earliness-stability (equation 2), averaged over cases and horizons. Always right over 18 windows: 0.9716."""
    hits = (probabilities.argmax(-1) == truth[:, None]) & (probabilities.max(-1) > tau)
    w_max, first = hits.shape[1], hits.argmax(1) + 1
    after_first = np.arange(1, w_max + 1) - first[:, None]
    stability = [(hits & (after_first >= 1) & (after_first < n)).sum(1) / n for n in ES_HORIZONS]
    return float((hits.any(1) * (w_max - first + np.mean(stability, axis=0)) / w_max).mean())


def settle(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The share of the windows from which on the top grade stays right."""
    right = probabilities.argmax(-1) == truth[:, None]
    return float(np.logical_and.accumulate(right[:, ::-1], axis=1).mean())


def log_loss(truth: np.ndarray, probabilities: np.ndarray) -> float:
    return float(-np.log(probabilities[np.arange(len(truth)), :, truth].clip(1e-15)).mean())


def score(truth: np.ndarray, probabilities: np.ndarray, tau: float) -> Scores:
    """Top-1, F1 and QWK pool all (case, window) pairs."""
    _, windows, grades = probabilities.shape
    return agreement(truth.repeat(windows), probabilities.argmax(-1).ravel(), grades) | {
        "mean_es": mean_es(truth, probabilities, tau),
        "settle": settle(truth, probabilities),
        "log_loss": log_loss(truth, probabilities),
    }


def by_window(truth: np.ndarray, probabilities: np.ndarray) -> list[Scores]:
    return [agreement(truth, predicted, probabilities.shape[2]) for predicted in probabilities.argmax(-1).T]


def mean_scores(runs: list[Scores]) -> Scores:
    """Each score's mean over the runs in which it is defined."""
    known = {name: [value for run in runs if (value := run[name]) is not None] for name in runs[0]}
    return {name: float(np.mean(values)) if values else None for name, values in known.items()}
