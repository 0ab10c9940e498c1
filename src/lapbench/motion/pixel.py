"""The five automated performance metrics of Arad et al. (2025), equations 1 to 5, in pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lapbench.data.boxes import present
from lapbench.motion.settings import MotionParams
from lapbench.motion.trajectories import Stretch, stretches

RATES = ("velocity", "acceleration", "jerk")
APMS = ("path_length", *RATES, "working_area")


def _pooled(parts: Sequence[Stretch], duration_s: float) -> dict[str, float | None]:
    path = sum(float(np.linalg.norm(np.diff(part.position, axis=0), axis=1).sum()) for part in parts)
    low, high = np.percentile(np.concatenate([part.position for part in parts]), [2.5, 97.5], axis=0)
    moved = any(part.rates for part in parts)
    values: dict[str, float | None] = {"path_length": path * 60 / duration_s if moved else None}
    for rank, name in enumerate(RATES):
        known = [part.rates[rank] for part in parts if len(part.rates) > rank]
        values[name] = float(np.concatenate(known).mean()) if known else None
    return values | {"working_area": float((high - low).prod()), "total_path": path}


def _weighted_mean(tools: dict[str, dict[str, Any]], name: str) -> float | None:
    known = [tool for tool in tools.values() if tool[name] is not None]
    weights = [tool["frames_in_view"] for tool in known]
    return float(np.average([tool[name] for tool in known], weights=weights)) if known else None


def pixel_apms(
    table: pd.DataFrame, frames: pd.DataFrame, step_s: float, duration_s: float, params: MotionParams
) -> dict[str, Any]:
    """Of the boxes on `frames`, which are `step_s` apart within each `run`. What they cannot support is None."""
    tools = {
        tool: _pooled(list(stretches(rows, frames, step_s, params)), duration_s)
        | {"frames_in_view": rows["frame"].nunique(), "time_in_view_s": rows["frame"].nunique() * step_s}
        | {"tracks": rows["track"].nunique()}
        for tool, rows in present(table).dropna(subset="track").groupby("tool")
    }
    return {
        "pixel": {name: _weighted_mean(tools, name) for name in APMS}
        | {"total_path": sum(tool["total_path"] or 0.0 for tool in tools.values()) if duration_s else None},
        "duration_s": duration_s,
        "tools": tools,
    }
