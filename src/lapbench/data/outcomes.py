"""Outcomes that nobody rates: a yes or no, or a number, for each case."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from lapbench.core.errors import UserError, suggest
from lapbench.core.params import Section
from lapbench.data.headers import column_name
from lapbench.data.tables import MISSING, read_table

YES = ("1", "1.0", "yes", "y", "true")
NO = ("0", "0.0", "no", "n", "false")

ClassCount = Annotated[int, Field(ge=2, le=10)]


class YesNo(Section):
    """A column of the cases table. It becomes the grades 0 and 1."""

    kind: Literal["yes_no"]
    column: str


class Number(Section):
    """A column of the cases table. It is also cut into `classes` grades of equal size, from 1."""

    kind: Literal["number"]
    column: str
    unit: str
    log: bool
    """Whether its logarithm is modelled, which suits durations and volumes."""
    classes: ClassCount


class Length(Section):
    """How long the operation lasts in its recording: a number that needs no table."""

    kind: Literal["length"]
    classes: ClassCount

    @property
    def unit(self) -> str:
        return "minutes"

    @property
    def log(self) -> bool:
        return True


Outcome = Annotated[YesNo | Number | Length, Field(discriminator="kind")]
Outcomes = dict[str, Outcome]


def read_outcome(path: Path, outcome: YesNo | Number) -> pd.Series:
    """Each case's value in the cases table, with yes as 1 and no as 0. A case with an empty cell is left out."""
    table = read_table(path, ["case"])
    column = column_name(outcome.column)
    if column not in table.cells:
        raise UserError(f"{path}: has no column {outcome.column}; {suggest(column, table.cells)}")
    if isinstance(outcome, YesNo):
        words = table.cells[column].str.lower()
        known = ~table.cells[column].isin(MISSING)
        table.refuse(known & ~words.isin([*YES, *NO]), "is not yes or no, 1 or 0, true or false", column)
        values = words.isin(YES).astype(float).where(known)
    else:
        values = table.numbers(column, optional=True)
        if outcome.log:
            table.refuse(values <= 0, "is not above 0, so it has no logarithm; set log: false", column)
    return values.set_axis(table.text("case")).dropna()


def cuts_of(values: pd.Series, classes: int) -> np.ndarray:
    """The (classes − 1,) values that cut `values` into classes of equal size.

    A cut that falls on a value which several cases share, as whole days do, moves halfway to the next value.
    """
    cuts = np.quantile(values, np.arange(1, classes) / classes)
    for at, cut in enumerate(cuts):
        if (values == cut).sum() > 1 and (values > cut).any():
            cuts[at] = (cut + values[values > cut].min()) / 2
    return cuts


def grades_of(values: pd.Series | np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Each value's class, from 1. A value that equals a cut is in the class below it."""
    return np.searchsorted(cuts, values) + 1


def graded_by_training_cases(split: pd.DataFrame, classes: int, scale: str) -> pd.DataFrame:
    """Sets `grade` in each fold of a split from its `value`, at cuts that only that fold's training cases decide."""
    folds = []
    for _, rows in split.groupby(["repeat", "fold"]):
        training = rows.loc[rows["part"] == "train", "value"]
        cuts = cuts_of(training, classes)
        if len(set(grades_of(training, cuts))) < classes:
            raise UserError(f"{scale}: too many cases share one value to make {classes} classes; lower its classes")
        folds.append(rows.assign(grade=grades_of(rows["value"], cuts)))
    return pd.concat(folds)


def described(outcome: Outcome | None, single_split: pd.DataFrame) -> dict[str, object] | None:
    """What reports say of an outcome: its `kind` and, for a number, its `unit` and the single split's `cuts`."""
    if outcome is None:
        return None
    if isinstance(outcome, YesNo):
        return {"kind": outcome.kind}
    cuts = cuts_of(single_split.loc[single_split["part"] == "train", "value"], outcome.classes)
    return {"kind": outcome.kind, "unit": outcome.unit, "cuts": cuts.tolist()}
