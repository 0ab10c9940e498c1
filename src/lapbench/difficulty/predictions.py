"""The predictions table: `case,window,truth,p_1,p_2,...`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.data.tables import MISSING, Table, plain_name, read_table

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

    def to_table(self) -> pd.DataFrame:
        cases, windows, _ = self.probabilities.shape
        keys = {
            "case": np.repeat(self.cases, windows).astype(object),
            "window": np.tile(np.arange(1, windows + 1), cases),
            "truth": np.array(self.grades)[self.truth].repeat(windows),
        }
        return pd.DataFrame(
            keys | {f"p_{grade}": self.probabilities[..., at].ravel() for at, grade in enumerate(self.grades)}
        )


@dataclass(frozen=True)
class Reference:
    """What a study knows of one scale's test cases."""

    truth: Mapping[str, int]
    grades: list[int]
    w_max: int
    aliases: Mapping[str, str]


def _probabilities(table: Table) -> pd.DataFrame:
    """Columns named by grade. One that is empty throughout belongs to another scale."""
    names = {int(found[1]): name for name in table.cells if (found := re.fullmatch(r"p_?(\d+)", name))}
    used = {grade: name for grade, name in sorted(names.items()) if not table.cells[name].isin(MISSING).all()}
    if len(used) < 2:
        raise UserError(f"{table.path}: needs a column of probabilities for each grade: p_1,p_2,...")
    values = pd.DataFrame({grade: table.numbers(name) for grade, name in used.items()})
    table.refuse(((values < 0) | (values > 1 + 1e-6)).any(axis=1), "probabilities must lie between 0 and 1")
    table.refuse((values.sum(axis=1) - 1).abs() > SUM_TOLERANCE, "the probabilities do not sum to 1")
    return values


def _runs(table: Table, reference: Reference | None) -> list[Predictions]:
    values = _probabilities(table)
    rows = pd.DataFrame({"case": table.text("case"), "window": table.numbers("window", whole=True).astype(int)})
    for name in ("repeat", "seed", "fold"):
        rows[name] = table.cells.get(name, "")
    table.refuse(rows["window"] < 1, "is below 1; windows count from 1", "window")
    if reference:
        if list(values) != reference.grades:
            raise UserError(
                f"{table.path}: has grades {some(values)}, but the study's split has {some(reference.grades)}"
            )
        rows["case"] = rows["case"].map(lambda case: reference.aliases.get(case, case))
        rows["truth"] = rows["case"].map(reference.truth)
        table.refuse(rows["truth"].isna(), "is not one of the study's test cases", "case")
    else:
        rows["truth"] = table.numbers("truth", whole=True)
    table.refuse(~rows["truth"].isin(values.columns), "the true grade has no p_ column")
    table.refuse(rows["truth"] != rows.groupby("case")["truth"].transform("first"), "has two true grades", "case")
    table.refuse(rows.duplicated(), "has this window twice", "case")
    w_max = reference.w_max if reference else int(rows["window"].max())
    table.refuse(rows["window"] > w_max, f"is past the study's last window, {w_max}", "window")
    runs = []
    for _, run in rows.sort_values(["fold", "case", "window"]).groupby(["repeat", "seed"]):
        series = run.groupby(["fold", "case"])["truth"].agg(["size", "first"])
        cases = series.index.get_level_values("case")
        if len(short := cases[series["size"] < w_max]):
            raise UserError(f"{table.path}: case {some(short)} lacks some of windows 1 to {w_max}")
        if reference and (absent := sorted(set(reference.truth) - set(cases))):
            raise UserError(f"{table.path}: lacks the test case {some(absent)}")
        probabilities = values.loc[run.index].to_numpy().reshape(len(series), w_max, -1)
        runs.append(
            Predictions(list(cases), list(values), np.searchsorted(values.columns, series["first"]), probabilities)
        )
    return runs


def read_predictions(path: Path, references: Mapping[str, Reference] | None = None) -> dict[str, list[Predictions]]:
    """Each scale's runs: one for every repeat and seed, with its folds pooled. An unnamed scale is ``""``."""
    required: Sequence[str] = ["case", "window"] if references else ["case", "window", "truth"]
    table = read_table(path, required)
    unnamed = next(iter(references)) if references and len(references) == 1 else ""
    scales = table.text("scale").map(plain_name) if "scale" in table.cells else pd.Series(unnamed, table.cells.index)
    if references:
        table.refuse(~scales.isin(references), f"the column scale must name one of the study's: {some(references)}")
    return {
        scale: _runs(Table(path, cells), references[scale] if references else None)
        for scale, cells in table.cells.groupby(scales)
    }
