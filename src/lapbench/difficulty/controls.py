"""What can be scored without looking at the video."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from lapbench.difficulty.predictions import Predictions
from lapbench.difficulty.summary import Runs, mean_score, summarise

# The random controls are means over as many seeded draws as make this many cases.
DRAWN_CASES = 20_000
DRAWN = ("random", "dice")
# Certain of a wrong answer, these have no finite log loss.
CERTAIN = ("majority", "dice", "in_turn")


def blind_runs(like: Predictions, known_ranks: np.ndarray) -> dict[str, Runs]:
    """Each control's answers on the same cases and windows. The frequencies are those of `known_ranks`."""
    shape = like.probabilities.shape
    cases, windows, grades = shape
    rng = np.random.default_rng(0)
    certain = np.eye(grades)
    draws = range(1 + DRAWN_CASES // cases)
    frequencies = np.bincount(known_ranks, minlength=grades) / len(known_ranks)

    def runs(answers: Sequence[np.ndarray]) -> list[Predictions]:
        return [replace(like, probabilities=np.broadcast_to(each, shape)) for each in answers]

    return {
        "random": runs([softmax(rng.standard_normal(shape), -1) for _ in draws]),
        "majority": runs([certain[frequencies.argmax()]]),
        "frequencies": runs([frequencies]),
        "dice": runs([certain[rng.integers(grades, size=shape[:2])] for _ in draws]),
        "in_turn": runs([certain[np.arange(windows) % grades]]),
    }


def blind_scores(controls: dict[str, Runs], tau: float) -> dict[str, dict[str, Any]]:
    """The scores of what `blind_runs` gives. A mean over draws has no interval."""
    scores: dict[str, dict[str, Any]] = {}
    for name, runs in controls.items():
        scores[name] = {"tau": tau, **mean_score(runs, tau)} if name in DRAWN else summarise(runs, tau)
        if name in CERTAIN:
            scores[name]["log_loss"] = None
    return scores


def blind_controls(like: Predictions, known_ranks: np.ndarray, tau: float) -> dict[str, dict[str, Any]]:
    """The controls' scores on the same cases and windows."""
    return blind_scores(blind_runs(like, known_ranks), tau)
