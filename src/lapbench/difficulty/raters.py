"""How well the raters agree, and where they do not."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from lapbench.data.votes import by_rater, disagreements
from lapbench.difficulty import metrics


@dataclass(frozen=True)
class RaterAgreement:
    """Over every graded case of one scale. The scores are means over the pairs of raters."""

    cases: int
    """That two raters or more have graded."""
    exact: float | None
    kappa: float | None
    """Cohen's, unweighted."""
    qwk: float | None
    rater_means: list[float]
    vote_mean: float
    disagreements: list[dict[str, object]]
    """`case, grades, vote, majority`, the widest first."""


def _agreement(pairs: list[tuple[pd.Series, pd.Series]], voted: pd.Series) -> metrics.Scores:
    runs = []
    for first, second in pairs:
        both = pd.concat([first, second], axis=1).dropna().to_numpy()
        if len(both):
            # A rater can name a grade that the split dropped as too rare, and it then counts as one more class.
            grades = np.union1d(voted, both)
            ranks = np.searchsorted(grades, both)
            counts = metrics.confusions(ranks[:, 0], ranks[:, 1:], len(grades)).sum(0)
            runs.append(metrics.plain(metrics.agreement(counts) | {"kappa": metrics.kappa(counts)}))
    return metrics.mean_scores(runs)


def human_scores(ratings: pd.DataFrame, votes: pd.DataFrame) -> dict[str, metrics.Scores]:
    """Raters against the vote, which includes them, and against each other, on the cases in `votes`."""
    given = by_rater(ratings).reindex(votes["case"])
    voted = votes.set_index("case")["grade"]
    if given.notna().sum(axis=1).max() < 2:
        return {}
    raters = [given[rater] for rater in given]
    return {
        "rater_vote": _agreement([(voted, rater) for rater in raters], voted),
        "rater_rater": _agreement(list(combinations(raters, 2)), voted),
    }


def rater_agreement(ratings: pd.DataFrame, votes: pd.DataFrame) -> RaterAgreement | None:
    """None unless some case has two raters. The result names no rater, since it goes into the report."""
    scores = human_scores(ratings, votes).get("rater_rater")
    if scores is None:
        return None
    given = by_rater(ratings)
    listed = [
        {
            "case": row["case"],
            "grades": given.loc[row["case"]].dropna().astype(int).tolist(),
            "vote": int(row["vote"]),
            "majority": bool(row["majority"]),
        }
        for row in disagreements(ratings, votes).to_dict("records")
    ]
    return RaterAgreement(
        cases=int((given.notna().sum(axis=1) > 1).sum()),
        exact=scores["top1"],
        kappa=scores["kappa"],
        qwk=scores["qwk"],
        rater_means=given.mean().tolist(),
        vote_mean=float(votes["grade"].mean()),
        disagreements=listed,
    )
