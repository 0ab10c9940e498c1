"""Raters' grades, and the vote that makes one grade of them."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import median_low
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator, Field

from lapbench.core.params import Params
from lapbench.data.tables import plain_name, read_table

Grades = Annotated[list[int], Field(min_length=2), AfterValidator(lambda grades: sorted(set(grades)))]

COLUMNS = ["case", "scale", "rater", "grade"]


def read_ratings(path: Path) -> pd.DataFrame:
    """One row per rating. A row with no grade is a rating that was not made."""
    table = read_table(path, ["case", "scale", "grade"])
    ratings = pd.DataFrame(
        {
            "case": table.text("case"),
            "scale": table.text("scale").map(plain_name),
            "rater": table.text("rater").map(plain_name) if "rater" in table.cells else "only",
            "grade": table.numbers("grade", optional=True, whole=True),
        }
    ).dropna()
    table.refuse(ratings.duplicated(["case", "scale", "rater"]), "is graded twice on one scale by one rater", "case")
    return ratings.astype({"grade": int})


def _vote(grades: Iterable[int]) -> tuple[int, bool]:
    counts = Counter(grades)
    # Where more than half agree, theirs is the median too.
    return median_low(counts.elements()), 2 * max(counts.values()) > counts.total()


def vote(ratings: pd.DataFrame) -> pd.DataFrame:
    """`case, grade, majority` for one scale: the majority's grade, or with none the median (the lower of two)."""
    votes = [(case, *_vote(grades)) for case, grades in ratings.groupby("case")["grade"]]
    return pd.DataFrame(votes, columns=["case", "grade", "majority"])


def grades_in_use(scales: list[str], defined: dict[str, object]) -> dict[str, list[int]]:
    """The valid grades of each scale that params.yaml switches on."""
    params = Params(Path("params.yaml"), {"grades": defined})
    return {scale: params.read(f"grades.{scale}", Grades) for scale in scales}
