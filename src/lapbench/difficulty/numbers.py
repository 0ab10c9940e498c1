"""Scores of an estimated number, window by window: its error, and how often its interval holds the truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.data.outcomes import cuts_of, grades_of
from lapbench.difficulty import metrics
from lapbench.difficulty.binary import Interval, share_interval
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.intervals import DRAWS
from lapbench.difficulty.regression import half_width


@dataclass(frozen=True)
class NumberScores:
    """One method at one window, as means over its runs. Sizes are in the outcome's unit."""

    window: int
    error: float
    """The mean absolute error."""
    error_minus_ridge: float | None
    coverage: float
    """The share of cases whose value lies between `low` and `high`."""
    width: float
    estimate_qwk: float | None
    """QWK of the class that the estimate falls in, which is not always the likeliest class."""
    intervals: dict[str, Interval]


def mean_interval(values: np.ndarray) -> Interval:
    """A 95% interval of the mean of one value for each case, by the bootstrap-t, which allows for skew."""
    if values.std() < 1e-12:
        return [float(values.mean())] * 2
    drawn = np.random.default_rng(0).choice(values, (DRAWS, len(values)))
    drawn = drawn[drawn.std(1) > 1e-12]
    standardised = (drawn.mean(1) - values.mean()) / drawn.std(1)
    return (values.mean() - np.quantile(standardised, [0.975, 0.025]) * values.std()).tolist()


def median_guesses(splits: Splits, design: str, windows: int, coverage: float) -> pd.DataFrame:
    """The predictions table of a control that always says the training cases' median."""
    assert splits.values is not None
    tables = []
    for fold in splits.folds:
        if (fold.repeat > 0) == (design == "cv"):
            training = splits.values[fold.cases["train"]]
            median = training.median()
            reach = half_width((training - median).to_numpy(), coverage)
            cases = fold.cases["test"]
            table = splits.table_of(cases, fold.ranks["test"], np.zeros((len(cases), windows, len(splits.grades))))
            table = table.assign(estimate=median, low=median - reach, high=median + reach, repeat=fold.repeat, seed=0)
            tables.append(table.assign(estimate_grade=grades_of(median, cuts_of(training, len(splits.grades)))))
    return pd.concat(tables, ignore_index=True)


def _errors(rows: pd.DataFrame) -> pd.Series:
    return (rows["estimate"] - rows["value"]).abs().groupby(rows["case"]).mean()


def number_scores(table: pd.DataFrame, ridge: pd.DataFrame | None, classes: int) -> list[NumberScores]:
    """From a predictions table with `value, estimate, low, high`. With `ridge`'s, the paired difference too."""
    scores = []
    for window, rows in table.groupby("window"):
        errors = _errors(rows)
        coverage = float(rows["value"].between(rows["low"], rows["high"]).mean())
        intervals = {"error": mean_interval(errors.to_numpy()), "coverage": share_interval(coverage, len(errors))}
        difference = None
        if ridge is not None:
            differences = (errors - _errors(ridge[ridge["window"] == window])).to_numpy()
            difference = float(differences.mean())
            intervals["error_minus_ridge"] = mean_interval(differences)
        agreements = [
            metrics.pooled_agreement(run["truth"].to_numpy() - 1, run[["estimate_grade"]].to_numpy() - 1, classes)
            for _, run in rows.groupby(["repeat", "seed"])
        ]
        width = float((rows["high"] - rows["low"]).mean())
        qwk = metrics.mean_scores(agreements)["qwk"]
        scores.append(NumberScores(int(window), float(errors.mean()), difference, coverage, width, qwk, intervals))
    return scores
