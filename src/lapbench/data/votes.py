"""The vote that makes one grade of several raters' grades."""

from statistics import median_high, median_low
from typing import Literal

import pandas as pd

from lapbench.core.files import digest

Ties = Literal["even", "lower", "higher"]


def _median(case: str, grades: list[int], in_use: set[int], ties: Ties) -> int:
    """Where more than half of the raters agree, theirs is the median too."""
    low = median_low(grades)
    high = median_high(grades)
    if ties != "even":
        return low if ties == "lower" else high
    if (low + high) / 2 in in_use:
        return (low + high) // 2
    # The toss depends on the case alone, so more cases or another order of the raters never change it.
    heads = int(digest(case), 16) % 2 == 1
    return high if heads else low


def vote(ratings: pd.DataFrame, ties: Ties = "even") -> pd.DataFrame:
    """`case, grade, majority` for one scale's ratings: the majority's grade or, with no majority, the median.

    An even number of raters can have two middle grades. `even` takes the grade halfway between them or, if there is
    none, either one with equal chance. The mean of the votes is then the mean of the raters.
    """
    in_use = set(ratings["grade"])
    votes = []
    for case, grades in ratings.groupby("case")["grade"]:
        has_majority = 2 * grades.value_counts().max() > len(grades)
        votes.append((case, _median(case, grades.tolist(), in_use, ties), has_majority))
    return pd.DataFrame(votes, columns=["case", "grade", "majority"])


def by_rater(ratings: pd.DataFrame) -> pd.DataFrame:
    """One scale's grades, with a row for each case and a column for each rater."""
    return ratings.pivot(index="case", columns="rater", values="grade")


def disagreements(ratings: pd.DataFrame, votes: pd.DataFrame) -> pd.DataFrame:
    """`case`, a column for each rater, `vote` and `majority`, where the raters differ. The widest come first."""
    given = by_rater(ratings).astype("Int64")
    spread = given.max(axis=1) - given.min(axis=1)
    differing = given.loc[spread[spread > 0].sort_values(ascending=False, kind="stable").index]
    voted = votes.set_index("case").loc[differing.index]
    return differing.assign(vote=voted["grade"], majority=voted["majority"]).reset_index()
