"""Raters' grades, as people type them and as REDCap exports them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator, Field

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some
from lapbench.core.params import Params
from lapbench.data.grade_columns import GradeColumn, grade_columns, rater_column
from lapbench.data.tables import MISSING, Table, plain_name, read_table

Grades = Annotated[list[int], Field(min_length=2), AfterValidator(lambda grades: sorted(set(grades)))]

COLUMNS = ["case", "scale", "rater", "grade"]
ROMAN = {
    numeral: str(value)
    for value, numeral in enumerate(["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"], 1)
}
ANSWERS = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}
NUMERAL = rf"(?:\d|{'|'.join(ROMAN)})"


def _digits(cell: str, scales: Sequence[str]) -> str:
    """`Grade 4`, `IV` and `4 - adhesions` as `4`. What could be two grades, such as `3-4`, is left as it is."""
    titles = "|".join([*(re.escape(scale).replace("_", "[ _]") for scale in scales), "grade?", "score", "pgs", "g"])
    typed = re.fullmatch(
        rf"(?:(?:{titles})[\s:.]*)*(?P<grade>\d+|{NUMERAL})°?(?:\s*[-–:,.=(]\s*(?P<meaning>[^\W\d].*))?", cell.lower()
    )
    if typed is None or re.search(rf"\b{NUMERAL}\b", typed["meaning"] or ""):
        return ANSWERS.get(cell.lower(), cell)
    return ROMAN.get(typed["grade"], typed["grade"])


def _grades(table: Table, column: str, scales: Sequence[str], problems: Problems) -> pd.Series:
    """By line. A cell that is no grade is noted, and is NaN."""
    cells = table.cells[column]
    digits = cells.map({cell: _digits(cell, scales) for cell in cells.unique()}).astype(object)
    grades = pd.to_numeric(digits.where(digits.str.fullmatch(r"\d{1,9}")), errors="coerce")
    with problems.gather():
        grades = Table(table.path, digits.to_frame(column)).numbers(column, whole=True)
        if "scale" not in table.cells and (grades > 1).any():
            table.refuse(cells.str.lower().isin(ANSWERS), "is a yes or no, but other cells hold grades", column)
    return grades


def _ratings_in(table: Table, column: GradeColumn, scales: Sequence[str], problems: Problems) -> pd.DataFrame:
    rater = rater_column(table)
    graded = table.where(~table.cells[column.name].isin(MISSING))
    ratings = pd.DataFrame({"case": graded.text("case")})
    if column.scale is None and "scale" in table.cells:
        named = graded.text("scale").map(plain_name)
        ratings["scale"] = named.map(lambda name: re.sub(r"_(?:grad(?:e|ing)|scale|score)", "", name))
        ratings["scale"] = ratings["scale"].mask(named.isin(scales), named)
    elif column.scale or len(scales) == 1:
        ratings["scale"] = column.scale or scales[0]
    else:
        raise UserError(
            f"{table.path}: does not say which scale {column.name} is on; add a column scale ({some(scales)})"
        )
    ratings["rater"] = column.name
    if rater:
        named_raters = graded.cells[rater].map(plain_name)
        ratings["rater"] = named_raters.mask(named_raters == "", column.name)
    ratings["grade"] = _grades(graded, column.name, scales, problems)
    return ratings.dropna(subset="grade").astype({"grade": int})


def _describe(table: Table, column: GradeColumn, ratings: pd.DataFrame) -> str:
    rater = rater_column(table)
    whose = f"by the {ratings['rater'].nunique()} raters in {table.heading(rater)}" if rater else "by one rater"
    counts = ratings["grade"].value_counts().sort_index()
    spread = ", ".join(f"{count} of grade {grade}" for grade, count in counts.items())
    return f"{table.heading(column.name)} holds {some(ratings['scale'].unique())} grades {whose}: {spread or 'none'}"


def read_ratings(
    path: Path, scales: Sequence[str], account: Account | None = None, problems: Problems | None = None
) -> pd.DataFrame:
    """`case, scale, rater, grade`, indexed by line, from a table with a row for each rating or a column for each rater.

    An empty cell is a rating that was not made. With `problems`, faulty cells are noted there and the rest returned.
    """
    table = read_table(path, ["case"])
    columns = grade_columns(table, scales)
    noted = Problems()
    parts = []
    for column in columns:
        with noted.gather():
            parts.append(_ratings_in(table, column, scales, noted))
            if account is not None:
                account.understood(path, _describe(table, column, parts[-1]))
    table.account_for(["case", "scale", rater_column(table) or "", *(column.name for column in columns)], account)
    is_empty = all(part.empty for part in parts)
    if problems is None or is_empty:
        noted.raise_any()
    else:
        problems.messages += noted.messages
    if is_empty:
        raise UserError(f"{path}: holds no grades")
    ratings = pd.concat([part for part in parts if len(part)])
    return ratings.sort_values(["scale", "rater"], kind="stable").sort_index(kind="stable")


def grades_in_use(scales: list[str], defined: dict[str, object]) -> dict[str, list[int]]:
    """The valid grades of each scale that params.yaml switches on."""
    params = Params(Path("params.yaml"), {"grades": defined})
    return {scale: params.read(f"grades.{scale}", Grades) for scale in scales}
