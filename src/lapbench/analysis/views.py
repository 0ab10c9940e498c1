"""What the pages show of one measured case, whichever other cases it stands among."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lapbench.analysis.doubts import ReviewParams, find_doubts
from lapbench.motion import skill
from lapbench.motion.apm import Measured
from lapbench.motion.heatmap import heat_map
from lapbench.report.case import detail_section
from lapbench.report.glossary import Apms
from lapbench.report.page import ReportSection
from lapbench.report.summary import CaseSummary, Figures
from lapbench.report.timeline import lasting_tracks, timeline_section, track_names, unseen_time_s
from lapbench.report.trust import TrustParams, has_figures, why_not_trusted

OVERLAY = "overlay.mp4"


def step_of(apms: Apms) -> float:
    """The time between two frames of the tracks, in seconds."""
    return 1 / (apms["followed_fps"] or 1)


def figures_of(apms: Apms) -> Figures | None:
    """A case's leading figures, or None if there was nothing to measure."""
    if not has_figures(apms):
        return None
    basis, values = skill.figures_of(apms)
    errors = (apms["corrected"] or {}).get("errors", {})
    comparable = set(filter(skill.is_comparable, values))
    return Figures(basis, values, {key: error for key, error in errors.items() if error is not None}, comparable)


@dataclass(frozen=True)
class MotionView:
    """Plain values and finished sections, which can be stored."""

    apms: dict[str, Any]
    heat_map: list[list[float]]
    doubtful_share: float
    names: dict[int, str]
    """Of the tracks."""
    sections: list[ReportSection]
    unseen_s: float = 0.0

    def summary(self, case: str, trust: TrustParams, corrections: int) -> CaseSummary:
        """Of the case, and of each phase that passes the same checks as a case."""
        parts = {phase: self.apms | values for phase, values in self.apms["phases"].items()}
        figures = {phase: figures_of(apms) for phase, apms in parts.items() if not why_not_trusted(apms, trust)}
        return CaseSummary(
            name=case,
            apms=self.apms,
            heat_map=np.array(self.heat_map),
            distrust=why_not_trusted(self.apms, trust, self.doubtful_share),
            corrections=corrections,
            figures=figures_of(self.apms),
            phases={phase: each for phase, each in figures.items() if each},
            names=self.names,
            unseen_s=self.unseen_s,
        )


def _paths(tracks: pd.DataFrame, measured: Measured) -> pd.DataFrame:
    """`track, stretch, x, y`: of the tips in views where they were measured, and otherwise of the boxes in pixels."""
    step_s = step_of(measured.apms)
    rows = lasting_tracks(tracks, step_s)
    if measured.motion and measured.apms["corrected"]:
        samples = measured.motion.samples
        is_drawn = samples["track"].isin(rows["track"]) & samples["frame"].isin(rows["frame"])
        return samples.loc[is_drawn, ["track", "stretch", "x", "y"]]
    rows = rows.sort_values(["track", "frame"])
    goes_on = rows.groupby("track")["time_s"].diff() <= 1.5 * step_s
    centres = {"x": (rows["x1"] + rows["x2"]) / 2, "y": (rows["y1"] + rows["y2"]) / 2}
    return rows[["track"]].assign(stretch=(~goes_on).cumsum(), **centres)


def motion_view(tracks: pd.DataFrame, measured: Measured, params: ReviewParams, has_overlay: bool) -> MotionView:
    """`measured` is of these tracks, and its `apms` say whether they are synthetic."""
    apms, frames = measured.apms, measured.frames
    step_s = step_of(apms)
    names = track_names(tracks)
    idle = None
    if measured.motion and (apms["corrected"] or {}).get("idle_s") is not None:
        idle = measured.motion.samples[measured.motion.samples["idle"]]
    sections = [timeline_section(tracks, frames, idle, step_s, OVERLAY if has_overlay else None, apms["synthetic"])]
    heat = np.zeros((1, 1))
    if has_figures(apms):
        counted = tracks[tracks["frame"].isin(frames.loc[frames["counts"], "frame"])]
        heat = heat_map(counted)
        paths = _paths(counted, measured)
        sections.append(detail_section(apms, names, paths.assign(name=paths["track"].map(names)), heat))
    doubts = find_doubts(tracks, frames, step_s, params)
    return MotionView(apms, heat.round(4).tolist(), doubts.share, names, sections, unseen_time_s(frames, step_s))
