"""How each APM goes with a skill score, over a cohort."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t

FEWEST_SURGEONS = 4
# From this rate up, the corrected APMs do not depend on it.
RATE_FREE = 9.5
ALMOST_ONE = 0.999


def figures_of(apms: Mapping[str, Any]) -> tuple[str, dict[str, float | None]]:
    """What a case's headline figures were measured on, and the figures. Only cases that share the first compare."""
    fps, shared = apms["fps"] or 0, {"duration_s": apms["duration_s"], "tool_changes": apms["tool_changes"]}
    rate = f"{fps:.2g} frames/s"
    if apms["corrected"] is None:
        return f"pixels of {apms['width']}×{apms['height']} at {rate}", shared | apms["pixel"]
    figures = {name: value for name, value in apms["corrected"].items() if not isinstance(value, dict)}
    return f"corrected, {'10 frames/s or more' if fps >= RATE_FREE else rate}", shared | figures


def rank_correlation(rows: pd.DataFrame) -> float:
    """Spearman's, of `value` with `skill`, with the ranks centred within each `grade`."""
    ranks = rows[["value", "skill"]].rank()
    x, y = (ranks - ranks.groupby(rows["grade"], dropna=False).transform("mean")).to_numpy().T
    return float(x @ y / spread) if (spread := np.linalg.norm(x) * np.linalg.norm(y)) else np.nan


def correlations(figures: pd.DataFrame, cases: pd.DataFrame) -> list[dict[str, Any]]:
    """Both are indexed by case; `cases` has `skill`, and may have `surgeon` and `grade`.

    Intervals come from a jackknife that leaves out one surgeon at a time, and hold for all the figures together.
    """
    cases = cases.dropna(subset="skill").reindex(columns=["skill", "surgeon", "grade"])
    cases["surgeon"] = cases["surgeon"].astype(object).where(cases["surgeon"].notna(), cases.index.to_series())
    figures, results = figures.astype(float).dropna(axis=1, how="all"), []
    for name, values in figures.items():
        rows = cases.join(values.rename("value"), how="inner").dropna(subset="value")
        surgeons, rho, ends = rows["surgeon"].unique(), rank_correlation(rows), None
        if (count := len(surgeons)) >= FEWEST_SURGEONS:
            without = [rank_correlation(rows[rows["surgeon"] != surgeon]) for surgeon in surgeons]
            z = np.arctanh(np.clip([rho, *without], -ALMOST_ONE, ALMOST_ONE))
            # The jackknife can find no spread by luck, and the error is never below that of independent cases.
            error = max(np.sqrt((count - 1) * z[1:].var()), np.sqrt(1.06 / max(len(rows) - 3, 1)))
            reach = error * t.ppf(1 - 0.025 / figures.shape[1], count - 1)
            ends = np.tanh(z[0] + reach * np.array([-1, 1])).tolist() if np.isfinite(z).all() else None
        results.append(
            {
                "name": name,
                "rho": None if np.isnan(rho) else rho,
                "interval": ends,
                "cases": len(rows),
                "surgeons": count,
            }
        )
    return results
