"""The moments of a case that a person should look at first."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat

from lapbench.analysis.corrections import CHECKED
from lapbench.core.params import Fraction, Section
from lapbench.data.boxes import present
from lapbench.report.overlay import tip_places

# In the order of the harm that each does to the figures.
REASONS = {
    "leap": "leaps across the picture, and may be two instruments",
    "double": "lies on another track, and may be the same instrument",
    "weak": "was detected with little confidence",
    "unnamed": "has no name",
    "brief": "shows only briefly",
    "gap": "is lost for a moment",
}
# A box's jitter between two frames that are nearer in time than this would pass for great speed.
SHORTEST_STEP_S = 0.1


class ReviewParams(Section):
    low_score: Fraction
    brief_s: NonNegativeFloat
    gap_s: PositiveFloat
    leap_speed: PositiveFloat
    double_apart: Fraction
    spread_s: NonNegativeFloat


class Doubt(NamedTuple):
    """About one track, from the time of one of its frames to that of another."""

    kind: str
    track: int
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Doubts:
    """Of one case."""

    moments: list[Doubt]
    """The worst first."""
    share: float
    """Of the instruments' time in view that is in weak or brief appearances."""


def _doubts(kind: str, rows: pd.DataFrame) -> list[Doubt]:
    longest_first = rows.iloc[np.argsort((rows["start_s"] - rows["end_s"]).to_numpy(), kind="stable")]
    return [Doubt(kind, int(row.track), row.start_s, row.end_s) for row in longest_first.itertuples()]


def _lies_on_another(rows: pd.DataFrame, near: float) -> np.ndarray:
    """For each row, whether its tip is this near, in picture widths, to that of a track with a lower number."""
    order = np.lexsort((rows["track"].to_numpy(int), rows["frame"].to_numpy()))
    frame = rows["frame"].to_numpy()[order]
    tips = tip_places(rows)[order] / rows["width"].iloc[0]
    found = np.zeros(len(rows), bool)
    for apart in range(1, rows["frame"].value_counts().max()):
        later = np.flatnonzero(frame[apart:] == frame[:-apart]) + apart
        found[order[later]] |= np.linalg.norm(tips[later] - tips[later - apart], axis=1) < near
    return found


def _doubles(rows: pd.DataFrame, step_s: float, params: ReviewParams) -> pd.DataFrame:
    """`track, start_s, end_s` of the stretches in which a track lies on another for long enough to matter."""
    doubled = rows[_lies_on_another(rows, params.double_apart) & ~rows["checked"]]
    goes_on = doubled.groupby("track")["time_s"].diff() <= params.gap_s
    stretches = doubled.groupby((~goes_on).cumsum()).agg(
        track=("track", "first"), start_s=("time_s", "min"), end_s=("time_s", "max"), frames=("frame", "size")
    )
    return stretches[(stretches["frames"] - 1) * step_s >= params.brief_s / 2]


def find_doubts(tracks: pd.DataFrame, frames: pd.DataFrame, step_s: float, params: ReviewParams) -> Doubts:
    """Looks only at the time that `counts` in `frames`, and not at what has been confirmed."""
    counts = frames["counts"]
    rows = present(tracks).dropna(subset="track")
    rows = rows[rows["frame"].isin(frames.loc[counts, "frame"])].sort_values(["track", "frame"])
    if rows.empty:
        return Doubts([], 0.0)
    rows = rows.assign(score=rows.get("score", np.nan), checked=rows.get(CHECKED, False))
    since_s = rows.groupby("track")["time_s"].diff()
    goes_on = since_s <= max(params.gap_s, 1.5 * step_s)

    appearances = rows.groupby((~goes_on).cumsum()).agg(
        track=("track", "first"),
        tool=("tool", "first"),
        start_s=("time_s", "min"),
        end_s=("time_s", "max"),
        score=("score", "mean"),
        frames=("frame", "size"),
        checked=("checked", "all"),
    )
    appearances = appearances[~appearances["checked"]]
    is_brief = (appearances["frames"] - 1) * step_s < params.brief_s
    is_weak = ~is_brief & (appearances["score"] < params.low_score)
    is_unnamed = ~is_brief & ~is_weak & (appearances["tool"] == "unknown")

    steps = rows[["track"]].assign(start_s=rows["time_s"] - since_s, end_s=rows["time_s"])
    is_open = goes_on & ~(rows["checked"] & rows["checked"].shift(fill_value=False))
    moved_px = np.hypot((rows["x1"] + rows["x2"]).diff(), (rows["y1"] + rows["y2"]).diff()) / 2
    is_leap = is_open & (moved_px / rows["width"] > params.leap_speed * since_s.clip(lower=SHORTEST_STEP_S))
    counted_between = np.diff(np.searchsorted(frames.loc[counts, "frame"], rows["frame"]), prepend=0) - 1
    is_gap = is_open & ~is_leap & (counted_between * step_s >= params.brief_s / 2) & (counted_between > 0)

    found = {
        "leap": steps[is_leap],
        "double": _doubles(rows, step_s, params),
        "weak": appearances[is_weak],
        "unnamed": appearances[is_unnamed],
        "brief": appearances[is_brief],
        "gap": steps[is_gap],
    }
    moments = [doubt for kind in REASONS for doubt in _doubts(kind, found[kind])]
    return Doubts(moments, float(appearances.loc[is_weak | is_brief, "frames"].sum() / len(rows)))
