"""What can be scored without looking at the video, and what the raters score."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from lapbench.difficulty import metrics
from lapbench.difficulty.predictions import Predictions
from lapbench.difficulty.summary import mean_score, summarise

# The random controls are means over as many seeded draws as make this many cases.
DRAWN_CASES = 20_000


def blind_controls(like: Predictions, known_ranks: np.ndarray, tau: float) -> dict[str, dict[str, Any]]:
    """The controls' scores on the same cases and windows. The frequencies are those of `known_ranks`."""
    cases, windows, grades = shape = like.probabilities.shape
    rng, certain, draws = np.random.default_rng(0), np.eye(grades), range(1 + DRAWN_CASES // cases)
    frequencies = np.bincount(known_ranks, minlength=grades) / len(known_ranks)

    def runs(answers: Sequence[np.ndarray]) -> list[Predictions]:
        return [replace(like, probabilities=np.broadcast_to(each, shape)) for each in answers]

    # Certain of a wrong answer, they have no finite log loss.
    unbounded = {"log_loss": None}
    return {
        "random": {"tau": tau, **mean_score(runs([softmax(rng.standard_normal(shape), -1) for _ in draws]), tau)},
        "majority": summarise(runs([certain[frequencies.argmax()]]), tau) | unbounded,
        "frequencies": summarise(runs([frequencies]), tau),
        "dice": {"tau": tau, **mean_score(runs([certain[rng.integers(grades, size=shape[:2])] for _ in draws]), tau)}
        | unbounded,
        "in_turn": summarise(runs([certain[np.arange(windows) % grades]]), tau) | unbounded,
    }


def human_scores(ratings: pd.DataFrame, votes: pd.DataFrame) -> dict[str, metrics.Scores]:
    """Raters against the vote, which includes them, and against each other, on the cases in `votes`."""
    given = ratings.pivot(index="case", columns="rater", values="grade").reindex(votes["case"])
    voted = votes.set_index("case")["grade"]
    if given.notna().sum(axis=1).max() < 2:
        return {}

    def agree(pairs: list[tuple[pd.Series, pd.Series]]) -> metrics.Scores:
        runs = []
        for first, second in pairs:
            if len(both := pd.concat([first, second], axis=1).dropna().to_numpy()):
                # A rater can name a grade that the split dropped as too rare, and it then counts as one more class.
                grades = np.union1d(voted, both)
                ranks = np.searchsorted(grades, both)
                counts = metrics.confusions(ranks[:, 0], ranks[:, 1:], len(grades)).sum(0)
                runs.append(metrics.plain(metrics.agreement(counts)))
        return metrics.mean_scores(runs)

    raters = [given[rater] for rater in given]
    return {
        "rater_vote": agree([(voted, rater) for rater in raters]),
        "rater_rater": agree(list(combinations(raters, 2))),
    }
