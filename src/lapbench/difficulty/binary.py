"""Scores of a yes or no, window by window: AUROC, sensitivity and specificity, and calibration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import betaincinv

from lapbench.difficulty.metrics import CONFIDENCE_BINS

Z_95 = 1.959964
Interval = list[float]


@dataclass(frozen=True)
class BinaryScores:
    """One method at one window, as means over its runs. `yes` is the higher of the two grades."""

    window: int
    auroc: float | None
    sensitivity: float | None
    specificity: float | None
    threshold: float | None
    """The mean of the folds' thresholds. None for a method with no predictions for the validation cases."""
    brier: float
    calibration_error: float
    """The gap between P(yes) and the share of yes, over ten equal bins."""
    predicted_share: float
    observed_share: float
    intervals: dict[str, Interval]


def auroc_interval(auroc: float, yes: int, no: int) -> Interval:
    """The AUROCs that lie within 1.96 of their own standard errors of this one.

    The error is Hanley and McNeil's, with both groups taken at their mean size. It is not 0 for an AUROC of 1.
    """

    def excess(candidate: float) -> float:
        ties = (1 - candidate) / (2 - candidate) + candidate / (1 + candidate)
        variance = candidate * (1 - candidate) * (1 + ((yes + no) / 2 - 1) * ties) / (yes * no)
        return abs(auroc - candidate) - Z_95 * np.sqrt(variance)

    low = brentq(excess, 0, auroc - 1e-9) if auroc > 1e-6 else 0.0
    high = brentq(excess, auroc + 1e-9, 1) if auroc < 1 - 1e-6 else 1.0
    return [low, high]


def share_interval(share: float, cases: int) -> Interval:
    """Clopper and Pearson's 95% interval."""
    hits = share * cases
    low = betaincinv(hits, cases - hits + 1, 0.025) if share > 0 else 0.0
    high = betaincinv(hits + 1, cases - hits, 0.975) if share < 1 else 1.0
    return [float(low), float(high)]


def best_threshold(is_yes: np.ndarray, p_yes: np.ndarray) -> float:
    """The threshold with the highest sensitivity plus specificity, halfway between two cases' probabilities."""
    levels = np.unique(p_yes)
    if len(levels) < 2 or is_yes.all() or not is_yes.any():
        return 0.5
    candidates = (levels[1:] + levels[:-1]) / 2
    says_yes = p_yes > candidates[:, None]
    return float(candidates[np.argmax(says_yes[:, is_yes].mean(1) - says_yes[:, ~is_yes].mean(1))])


def _at_window(window: int, rows: pd.DataFrame) -> BinaryScores:
    from sklearn.metrics import roc_auc_score

    runs = [run for _, run in rows.groupby(["repeat", "seed"])]
    yes = int(runs[0]["yes"].sum())
    no = len(runs[0]) - yes
    scores: dict[str, float | None] = dict.fromkeys(("auroc", "sensitivity", "specificity", "threshold"))
    intervals = {}
    if all(run["yes"].nunique() == 2 for run in runs):
        auroc = float(np.mean([roc_auc_score(run["yes"], run["p_yes"]) for run in runs]))
        scores["auroc"] = auroc
        intervals["auroc"] = auroc_interval(auroc, yes, no)
    if yes and no and rows["threshold"].notna().all():
        right = (rows["p_yes"] > rows["threshold"]) == rows["yes"]
        scores["threshold"] = float(rows["threshold"].mean())
        for name, group, cases in (("sensitivity", rows["yes"], yes), ("specificity", ~rows["yes"], no)):
            scores[name] = float(right[group].mean())
            intervals[name] = share_interval(right[group].mean(), cases)
    gaps = rows["p_yes"] - rows["yes"]
    bins = (rows["p_yes"] * CONFIDENCE_BINS).astype(int).clip(upper=CONFIDENCE_BINS - 1)
    return BinaryScores(
        window=window,
        **scores,
        brier=float((gaps**2).mean()),
        calibration_error=float(gaps.groupby([bins, rows["repeat"], rows["seed"]]).sum().abs().sum() / len(rows)),
        predicted_share=float(rows["p_yes"].mean()),
        observed_share=float(rows["yes"].mean()),
        intervals=intervals,
    )


def binary_scores(tested: pd.DataFrame, validation: pd.DataFrame | None, yes_grade: int) -> list[BinaryScores]:
    """From predictions tables. Each repeat, fold, seed and window takes its threshold from its own validation cases."""
    keys = ["repeat", "fold", "seed", "window"]

    def prepared(table: pd.DataFrame) -> pd.DataFrame:
        return table.reindex(columns=keys, fill_value=0).assign(
            yes=table["truth"] == yes_grade, p_yes=table[f"p_{yes_grade}"]
        )

    rows = prepared(tested).assign(threshold=np.nan)
    if validation is not None:
        thresholds = {
            key: best_threshold(group["yes"].to_numpy(), group["p_yes"].to_numpy())
            for key, group in prepared(validation).groupby(keys)
        }
        rows["threshold"] = [thresholds[key] for key in rows[keys].itertuples(index=False, name=None)]
    return [_at_window(int(window), group) for window, group in rows.groupby("window")]
