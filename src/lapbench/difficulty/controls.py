"""What can be scored without looking at the video, and what the raters score."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import softmax

from lapbench.difficulty.metrics import Scores, agreement, mean_scores, score
from lapbench.difficulty.predictions import Predictions

DRAWS = 200


def blind_controls(like: Predictions, train_grades: pd.Series, tau: float) -> dict[str, Scores]:
    """The controls' scores on the same cases and windows; the random ones are means over seeded draws."""
    cases, windows, grades = shape = like.probabilities.shape
    rng, certain = np.random.default_rng(0), np.eye(grades)
    majority = like.grades.index(train_grades.mode().min())
    draws = {
        "random": [softmax(rng.standard_normal(shape), axis=-1) for _ in range(DRAWS)],
        "majority": [np.broadcast_to(certain[majority], shape)],
        "dice": [certain[rng.integers(grades, size=(cases, windows))] for _ in range(DRAWS)],
        "in_turn": [np.broadcast_to(certain[np.arange(windows) % grades], shape)],
    }
    return {name: mean_scores([score(like.truth, each, tau) for each in runs]) for name, runs in draws.items()}


def human_scores(ratings: pd.DataFrame, votes: pd.DataFrame) -> dict[str, Scores]:
    """Raters against the vote, which includes them, and against each other, on the cases in `votes`."""
    given = ratings.pivot(index="case", columns="rater", values="grade").reindex(votes["case"])
    voted = votes.set_index("case")["grade"]
    if given.notna().sum(axis=1).max() < 2:
        return {}

    def agree(pairs: list[tuple[pd.Series, pd.Series]]) -> Scores:
        runs = []
        for first, second in pairs:
            if len(both := pd.concat([first, second], axis=1).dropna().to_numpy()):
                # A rater can name a grade that the split dropped as too rare, and it then counts as one more class.
                grades = np.union1d(voted, both)
                runs.append(agreement(*np.searchsorted(grades, both).T, len(grades)))  # type: ignore[call-arg]
        return mean_scores(runs)

    raters = [given[rater] for rater in given]
    return {
        "rater_vote": agree([(voted, rater) for rater in raters]),
        "rater_rater": agree(list(combinations(raters, 2))),
    }
