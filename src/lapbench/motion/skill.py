"""Which APMs compare between cases, and how each goes with a skill score over a cohort."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from scipy.stats import t

FEWEST_SURGEONS = 4
# From this rate up, the corrected APMs do not depend on it.
RATE_FREE_FPS = 9.5
# Fisher's z is infinite at ±1.
ALMOST_ONE = 0.999
# A camera that is twice as near doubles every length in pixels or in views. These figures stay as they are.
DISTANCE_FREE = {"tool_changes", "movements", "economy", "sparc", "ldlj", "bimanual"}
DISTANCE_FREE_UNITS = {"mm", "mm2", "share"}


class Correlation(TypedDict):
    """One figure against skill."""

    name: str
    rho: float | None
    """Spearman's; None if the figure or the skill does not vary."""
    interval: list[float] | None
    """None unless every case names its surgeon and there are enough surgeons."""
    cases: int
    surgeons: int | None
    """None unless every case names its surgeon."""


def is_comparable(name: str) -> bool:
    """Whether a figure does not depend on the filming distance: millimetres, times, shares, counts and smoothness."""
    words = name.split("_")
    is_time = words[-1] == "s" and not {"per", "px", "views"} & set(words)
    return name in DISTANCE_FREE or is_time or bool(DISTANCE_FREE_UNITS & set(words))


def comparable(figures: pd.DataFrame) -> pd.DataFrame:
    """The columns of a table of cases by figures on which the cases may be ranked."""
    return figures[[name for name in figures.columns if is_comparable(name)]]


def _rate_label(fps: float) -> str:
    """Rates that differ only by a recorder's clock, such as 0.99 and 1, get one label."""
    whole = round(fps)
    return f"{whole if abs(fps - whole) <= 0.1 * whole else float(f'{fps:.2g}'):g} frames/s"


def figures_of(apms: Mapping[str, Any]) -> tuple[str, dict[str, float | None]]:
    """What a case's headline figures were measured on, and the figures. Only cases that share the first compare."""
    fps = apms["fps"] or 0
    shared = {"duration_s": apms["duration_s"], "tool_changes": apms["tool_changes"]}
    if apms["corrected"] is None:
        return f"pixels of {apms['width']}×{apms['height']} at {_rate_label(fps)}", shared | apms["pixel"]
    figures = {name: value for name, value in apms["corrected"].items() if not isinstance(value, dict | list | str)}
    fps = apms.get("followed_fps") or fps
    rate = "10 frames/s or more" if fps >= RATE_FREE_FPS else _rate_label(fps)
    return f"corrected, {rate}", shared | figures


def rank_correlation(rows: pd.DataFrame) -> float:
    """Spearman's rho of `value` with `skill`, with the ranks centred within each `grade`. NaN if either is constant."""
    ranks = rows[["value", "skill"]].rank()
    centred = ranks - ranks.groupby(rows["grade"], dropna=False).transform("mean")
    value, skill = centred.to_numpy().T
    spread = np.linalg.norm(value) * np.linalg.norm(skill)
    return float(value @ skill / spread) if spread else np.nan


def _interval(rows: pd.DataFrame, figure_count: int) -> list[float] | None:
    """From a jackknife that leaves out one surgeon at a time. It holds at 95% for `figure_count` figures together."""
    surgeons = rows["surgeon"].unique()
    if len(surgeons) < FEWEST_SURGEONS:
        return None
    without_each = [rank_correlation(rows[rows["surgeon"] != surgeon]) for surgeon in surgeons]
    z = np.arctanh(np.clip([rank_correlation(rows), *without_each], -ALMOST_ONE, ALMOST_ONE))
    if not np.isfinite(z).all():
        return None
    # The jackknife can find no spread by luck, and the error is never below that of independent cases.
    jackknife_error = np.sqrt((len(surgeons) - 1) * z[1:].var())
    independent_error = np.sqrt(1.06 / max(len(rows) - 3, 1))
    reach = max(jackknife_error, independent_error) * t.ppf(1 - 0.025 / figure_count, len(surgeons) - 1)
    return np.tanh([z[0] - reach, z[0] + reach]).tolist()


def correlations(figures: pd.DataFrame, cases: pd.DataFrame) -> list[Correlation]:
    """Each comparable figure against skill. Both tables are indexed by case.

    `cases` has `skill`, and may have `surgeon` and `grade`. One surgeon's cases are alike, so without knowing who
    operated there is no honest interval.
    """
    cases = cases.dropna(subset="skill").reindex(columns=["skill", "surgeon", "grade"])
    cases["surgeon"] = cases["surgeon"].mask(cases["surgeon"].astype(str).str.strip() == "")
    figures = comparable(figures).astype(float).dropna(axis=1, how="all")
    results = []
    for name, values in figures.items():
        rows = cases.join(values.rename("value"), how="inner").dropna(subset="value")
        rho = rank_correlation(rows)
        knows_surgeons = len(rows) > 0 and rows["surgeon"].notna().all()
        results.append(
            Correlation(
                name=name,
                rho=None if np.isnan(rho) else rho,
                interval=_interval(rows, figures.shape[1]) if knows_surgeons else None,
                cases=len(rows),
                surgeons=rows["surgeon"].nunique() if knows_surgeons else None,
            )
        )
    return results
