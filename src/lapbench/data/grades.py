"""Raters' grades, and the vote that makes one grade of them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median_low
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator, Field

from lapbench.core.errors import UserError, some
from lapbench.core.params import Params
from lapbench.data.tables import MISSING, Table, plain_name, read_table

Grades = Annotated[list[int], Field(min_length=2), AfterValidator(lambda grades: sorted(set(grades)))]

COLUMNS = ["case", "scale", "rater", "grade"]
RATER = re.compile(r"(rater|grader|reviewer|reader|grade)[_\d]|r_?\d+$")


def _grade_columns(table: Table, scales: Sequence[str]) -> dict[str, str | None]:
    """The columns that hold grades, each with the scale that its name gives, if it does."""
    if "grade" in table.cells:
        return {"grade": None}
    names = table.cells.columns
    by_scale = {name: scale for name in names for scale in scales if re.search(f"(?<![a-z]){scale}(?![a-z])", name)}
    columns = dict.fromkeys(name for name in names if RATER.match(name)) | by_scale
    if not columns:
        raise UserError(
            f"{table.path}: has no column of grades. Name it grade, or name one for each rater, such as rater_1 or "
            f"{scales[0]}_anna"
        )
    return columns


def read_ratings(path: Path, scales: Sequence[str]) -> pd.DataFrame:
    """One row per rating, from a table with a row for each rating or a column for each rater.

    An empty cell is a rating that was not made.
    """
    table, parts = read_table(path, ["case"]), []
    for column, scale in _grade_columns(table, scales).items():
        graded = Table(path, table.cells[~table.cells[column].isin(MISSING)])
        if not (scale or "scale" in table.cells or len(scales) == 1):
            raise UserError(f"{path}: does not say which scale {column} is on; add a column scale ({some(scales)})")
        own = {
            "case": graded.text("case"),
            "scale": scale or (graded.text("scale").map(plain_name) if "scale" in table.cells else scales[0]),
            "rater": graded.text("rater").map(plain_name) if "rater" in table.cells and column != "rater" else column,
            "grade": graded.numbers(column, whole=True).astype(int),
        }
        parts.append(pd.DataFrame(own))
    if (ratings := pd.concat(parts)).empty:
        raise UserError(f"{path}: holds no grades")
    return ratings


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
