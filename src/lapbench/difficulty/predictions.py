"""The predictions table: `case,window,truth,p_1,p_2,...`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.data.tables import MISSING, Table, plain_name, read_table
from lapbench.difficulty.folds import Splits

# Five probabilities rounded to two decimals can be this far from summing to 1.
SUM_TOLERANCE = 0.0251


@dataclass(frozen=True)
class Predictions:
    """One run's predictions on one scale."""

    cases: list[str]
    grades: list[int]
    truth: np.ndarray
    """(cases,) ranks in `grades`."""
    probabilities: np.ndarray
    """(cases, windows, grades)."""
    design: str = "test"
    """`cv` for a repeat of a study's cross-validation."""


@dataclass(frozen=True)
class Reference:
    """What a study knows of its scales."""

    splits: Mapping[str, Splits]
    w_max: int


def _probabilities(table: Table) -> pd.DataFrame:
    """Columns named by grade. One that is empty throughout belongs to another scale."""
    names = {int(name.lstrip("p_")): name for name in table.cells if re.fullmatch(r"p_?\d+", name)}
    used = {grade: name for grade, name in sorted(names.items()) if not table.cells[name].isin(MISSING).all()}
    if len(used) < 2:
        raise UserError(f"{table.path}: needs a column of probabilities for each grade: p_1,p_2,...")
    values = pd.DataFrame({grade: table.numbers(name) for grade, name in used.items()})
    table.refuse(((values < 0) | (values > 1 + 1e-6)).any(axis=1), "probabilities must lie between 0 and 1")
    table.refuse((values.sum(axis=1) - 1).abs() > SUM_TOLERANCE, "the probabilities do not sum to 1")
    return values


def _test_cases(table: Table, run: pd.DataFrame, splits: Splits) -> pd.DataFrame:
    """The split's rows that a run must answer: the single split's or, if it has cases beyond that, its repeat's."""
    tested = splits.table[splits.table["part"] == "test"].set_index("case")
    wanted = tested[tested["repeat"] == 0]
    beyond = ~run["case"].isin(wanted.index)
    if beyond.any():
        repeat = run["repeat"].iloc[0]
        wanted = tested[(tested["repeat"] > 0) & (tested["repeat"].astype(str) == repeat)]
        table.refuse(beyond & wanted.empty, "is not one of the study's test cases", "case")
        folds = run["case"].map(wanted["fold"].astype(str))
        table.refuse(folds != run["fold"], f"is not a test case of this fold in the study's repeat {repeat}", "case")
    absent = sorted(set(wanted.index) - set(run["case"]))
    if absent:
        raise UserError(f"{table.path}: lacks the test case {some(absent)}")
    return wanted


def _keys(table: Table, grades: list[int], splits: Splits | None) -> pd.DataFrame:
    """`case, window, repeat, seed, fold, truth` by line."""
    rows = pd.DataFrame({"case": table.text("case"), "window": table.numbers("window", whole=True).astype(int)})
    for name in ("repeat", "seed", "fold"):
        rows[name] = table.cells[name].str.replace(r"[.,]0+$", "", regex=True) if name in table.cells else ""
    table.refuse(rows["window"] < 1, "is below 1; windows count from 1", "window")
    if splits:
        if grades != splits.grades:
            raise UserError(f"{table.path}: has grades {some(grades)}, but the study's split has {some(splits.grades)}")
        rows["case"] = rows["case"].map(splits.table.set_index("video")["case"].to_dict()).fillna(rows["case"])
        rows["truth"] = rows["case"].map(splits.truth)
        table.refuse(rows["truth"].isna(), "is not one of the study's test cases", "case")
    else:
        rows["truth"] = table.numbers("truth", whole=True)
    table.refuse(~rows["truth"].isin(grades), "the true grade has no p_ column")
    # A number is cut into grades by each fold's training cases, so its grade can differ between repeats.
    has_one_grade = ["case", "repeat"] if "value" in table.cells else ["case"]
    table.refuse(
        rows["truth"] != rows.groupby(has_one_grade)["truth"].transform("first"), "has two true grades", "case"
    )
    table.refuse(rows.duplicated(), "has this window twice", "case")
    return rows


def _runs(table: Table, splits: Splits | None, w_max: int | None) -> list[Predictions]:
    values = _probabilities(table)
    rows = _keys(table, list(values), splits)
    w_max = w_max or int(rows["window"].max())
    table.refuse(rows["window"] > w_max, f"is past the study's last window, {w_max}", "window")
    runs = []
    repeats = set()
    for (repeat, _), run in rows.sort_values(["case", "fold", "window"]).groupby(["repeat", "seed"]):
        series = run.groupby(["case", "fold"])["truth"].agg(["size", "first"])
        cases = series.index.get_level_values("case")
        short = cases[series["size"] < w_max]
        if len(short):
            raise UserError(f"{table.path}: case {some(short)} lacks some of windows 1 to {w_max}")
        truth = series["first"]
        design = "test"
        if splits:
            tested = _test_cases(table, run, splits)
            truth = tested.loc[cases, "grade"]
            if tested["repeat"].any():
                design = "cv"
                repeats.add(repeat)
        probabilities = values.loc[run.index].to_numpy().reshape(len(series), w_max, -1)
        runs.append(
            Predictions(list(cases), list(values), np.searchsorted(values.columns, truth), probabilities, design)
        )
    if splits and 0 < len(repeats) < splits.table["repeat"].max():
        raise UserError(f"{table.path}: has only {len(repeats)} of the study's {splits.table['repeat'].max()} repeats")
    return runs


def read_predictions(path: Path, reference: Reference | None = None) -> dict[str, list[Predictions]]:
    """Each scale's runs: one for every repeat and seed, with its folds pooled. An unnamed scale is ``""``."""
    required: Sequence[str] = ["case", "window"] if reference else ["case", "window", "truth"]
    table = read_table(path, required)
    known = reference.splits if reference else {}
    unnamed = next(iter(known)) if len(known) == 1 else ""
    scales = table.text("scale").map(plain_name) if "scale" in table.cells else pd.Series(unnamed, table.cells.index)
    if known:
        table.refuse(~scales.isin(known), f"the column scale must name one of the study's: {some(known)}")
    return {
        scale: _runs(Table(path, cells), known.get(scale), reference.w_max if reference else None)
        for scale, cells in table.cells.groupby(scales)
    }
