"""The scale at each tip, from the known width of its instrument's shaft."""

import numpy as np
import pandas as pd

from lapbench.motion.settings import CorrectedParams

FEWEST_WIDTHS = 3


def shaft_mm(tool: str, params: CorrectedParams) -> float:
    """NaN for a kind that is made in several widths, until the user has given the one that was used."""
    return params.shaft_mm_by_tool.get(tool, np.nan if tool in params.several_widths else params.shaft_mm)


def mm_per_diameter(steps: pd.DataFrame, params: CorrectedParams) -> pd.Series:
    """For each row of `own_steps`. NaN where no width was measured within twice `width_s`.

    A single width is rough, so each is replaced by the median of those within `width_s` of it.
    """
    scales = np.full(len(steps), np.nan)
    times_s = steps["time_s"].to_numpy()
    widths = steps["shaft"].to_numpy()
    for (_, tool), rows in steps.groupby(["track", "tool"]).indices.items():
        measured = rows[~np.isnan(widths[rows])]
        if len(measured) < FEWEST_WIDTHS:
            continue
        by_time = pd.Series(widths[measured], pd.to_timedelta(times_s[measured], "s"))
        usual = by_time.rolling(pd.Timedelta(seconds=2 * params.width_s), center=True).median().to_numpy()
        nearest = np.rint(np.interp(times_s[rows], times_s[measured], np.arange(len(measured)))).astype(int)
        is_near = np.abs(times_s[rows] - times_s[measured][nearest]) <= 2 * params.width_s
        scales[rows[is_near]] = shaft_mm(tool, params) / np.interp(times_s[rows[is_near]], times_s[measured], usual)
    return pd.Series(scales, steps.index)
