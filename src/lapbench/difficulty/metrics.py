"""Scores of grade predictions. `truth` is (cases,) ranks on the scale; `probabilities` is (cases, windows, grades).

Every score is a function of sums over cases, so a resampled study is a weighted sum of the same tallies.
"""

import numpy as np

ES_HORIZONS = (1, 3, 5)
CONFIDENCE_BINS = 10
MEANS = ("mean_es", "settle", "log_loss")

Scores = dict[str, float | None]


def confusions(truth: np.ndarray, predicted: np.ndarray, grades: int) -> np.ndarray:
    """(cases, true, named): the share of each case's (cases, windows) answers that name each grade."""
    one_hot = np.eye(grades)
    return one_hot[truth][:, :, None] * one_hot[predicted].mean(1)[:, None]


def agreement(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Top-1, macro F1 over all grades, and quadratic weighted kappa (NaN for a lone grade) of (..., true, named)."""
    true = counts.sum(-1)
    named = counts.sum(-2)
    right = counts.diagonal(0, -2, -1)
    ranks = np.arange(counts.shape[-1])
    distance = (ranks[:, None] - ranks) ** 2
    by_chance = (true @ distance * named).sum(-1) / true.sum(-1)
    return {
        "top1": right.sum(-1) / true.sum(-1),
        "f1": (2 * right / np.where(true + named, true + named, 1)).mean(-1),
        "qwk": 1 - (distance * counts).sum((-2, -1)) / np.where(by_chance, by_chance, np.nan),
    }


def kappa(counts: np.ndarray) -> np.ndarray:
    """Cohen's unweighted kappa of (true, named) counts, or NaN for a lone grade."""
    shares = counts / counts.sum()
    by_chance = shares.sum(0) @ shares.sum(1)
    return (shares.trace() - by_chance) / np.where(by_chance < 1, 1 - by_chance, np.nan)


def pooled_agreement(truth: np.ndarray, predicted: np.ndarray, grades: int) -> Scores:
    """Top-1, F1 and QWK of (cases, windows) named ranks."""
    return plain(agreement(confusions(truth, predicted, grades).sum(0)))


def mean_es(truth: np.ndarray, probabilities: np.ndarray, tau: float) -> np.ndarray:
    """Each case's earliness-stability (equation 2), averaged over horizons. Always right over 18 windows: 0.9716."""
    hits = (probabilities.argmax(-1) == truth[:, None]) & (probabilities.max(-1) > tau)
    w_max = hits.shape[1]
    first = hits.argmax(1) + 1
    after_first = np.arange(1, w_max + 1) - first[:, None]
    stability = [(hits & (after_first >= 1) & (after_first < n)).sum(1) / n for n in ES_HORIZONS]
    return np.where(hits.any(1), (w_max - first + np.mean(stability, axis=0)) / w_max, 0)


def settle(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each case's share of the windows from which on the top grade stays right."""
    right = probabilities.argmax(-1) == truth[:, None]
    return np.logical_and.accumulate(right[:, ::-1], axis=1).mean(1)


def log_loss(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each case's mean over its windows."""
    return -np.log(probabilities[np.arange(len(truth)), :, truth].clip(1e-15, 1)).mean(1)


def tallies(truth: np.ndarray, probabilities: np.ndarray, tau: float) -> np.ndarray:
    """(cases, grades² + 3): each case's confusions, then its `MEANS`."""
    counts = confusions(truth, probabilities.argmax(-1), probabilities.shape[-1]).reshape(len(truth), -1)
    means = mean_es(truth, probabilities, tau), settle(truth, probabilities), log_loss(truth, probabilities)
    return np.column_stack([counts, *means])


def from_tallies(totals: np.ndarray) -> dict[str, np.ndarray]:
    """The scores of (..., grades² + 3) sums of tallies. Top-1, F1 and QWK pool all (case, window) pairs."""
    counts = totals[..., : -len(MEANS)]
    means = totals[..., -len(MEANS) :]
    grades = round(counts.shape[-1] ** 0.5)
    scores = agreement(counts.reshape(*counts.shape[:-1], grades, grades))
    return scores | {name: means[..., at] / counts.sum(-1) for at, name in enumerate(MEANS)}


def reliability(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """(3, bins): for equal bins of the top grade's confidence, the answers, their summed confidence, the right ones."""
    confidence = probabilities.max(-1).ravel()
    right = (probabilities.argmax(-1) == truth[:, None]).ravel()
    bins = (np.ceil(confidence.round(9) * CONFIDENCE_BINS - 1e-9).astype(int) - 1).clip(0, CONFIDENCE_BINS - 1)
    return np.array([np.bincount(bins, weights, CONFIDENCE_BINS) for weights in (None, confidence, right)])


def plain(scores: dict[str, np.ndarray]) -> Scores:
    """As floats, with None for an undefined score."""
    return {name: None if np.isnan(value) else float(value) for name, value in scores.items()}


def score(truth: np.ndarray, probabilities: np.ndarray, tau: float) -> Scores:
    """All scores of one run."""
    answers, confidence, right = reliability(truth, probabilities)
    calibration_error = np.abs(confidence - right).sum() / answers.sum()
    return plain(from_tallies(tallies(truth, probabilities, tau).sum(0)) | {"ece": calibration_error})


def mean_scores(runs: list[Scores]) -> Scores:
    """Each score's mean over the runs in which it is defined."""
    means: Scores = {}
    for name in runs[0]:
        defined = [value for value in (run[name] for run in runs) if value is not None]
        means[name] = float(np.mean(defined)) if defined else None
    return means
