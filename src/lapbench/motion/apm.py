"""The five automated performance metrics of Arad et al. (2025), equations 1 to 5."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lapbench.data.boxes import looked_at, present, usual_step_s
from lapbench.motion.trajectories import MotionParams, Stretch, stretches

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


def case_apms(table: pd.DataFrame, params: MotionParams) -> dict[str, Any]:
    """One case's APMs in pixels. A figure that the tracks cannot support is None."""
    frames = looked_at(table)
    step_s = float(np.nan_to_num(usual_step_s(frames["time_s"].to_numpy())))
    # The time between runs of stills is not video that we have.
    runs = frames.groupby(frames.get("run", frames["case"]))["time_s"]
    duration_s = float((runs.max() - runs.min() + step_s).sum())
    tools = {
        tool: _pooled(list(stretches(rows, frames, step_s, params)), duration_s)
        | {"frames_in_view": rows["frame"].nunique(), "time_in_view_s": rows["frame"].nunique() * step_s}
        | {"tracks": rows["track"].nunique()}
        for tool, rows in present(table).dropna(subset="track").groupby("tool")
    }
    return {
        "pixel": {name: _weighted_mean(tools, name) for name in APMS}
        | {"total_path": sum(tool["total_path"] or 0.0 for tool in tools.values())},
        "corrected": None,
        "corrected_reason": "The camera's motion is not estimated, so only the paper's pixel figures are given.",
        "duration_s": duration_s,
        "fps": 1 / step_s if step_s else None,
        "width": int(frames["width"].iloc[0]),
        "height": int(frames["height"].iloc[0]),
        "tools": tools,
    }


def apms(table: pd.DataFrame, params: MotionParams) -> dict[str, dict[str, Any]]:
    return {case: case_apms(rows, params) for case, rows in table.groupby("case")}
