"""One case's APMs: the paper's in pixels, and with its video the corrected ones; for the whole and for each phase."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lapbench.data.boxes import looked_at, present, usual_step_s
from lapbench.motion.pixel import pixel_apms
from lapbench.motion.settings import MotionParams

if TYPE_CHECKING:
    from lapbench.motion.corrected import Motion
    from lapbench.motion.scene import Observer
    from lapbench.video.recordings import Recording

NO_VIDEO = "There is no video, so the camera's motion is not known."
# A working tool has been changed for another once that has been in view for this long.
CHANGED_S = 2.0


def tool_changes(tracks: pd.DataFrame, holding_tools: Sequence[str], step_s: float) -> int:
    """How often the one working tool in view, which is any that does not just hold, gave way to another kind."""
    working = present(tracks).loc[lambda rows: ~rows["tool"].isin(holding_tools), ["frame", "tool"]].drop_duplicates()
    tools = working.drop_duplicates("frame", keep=False).sort_values("frame")["tool"]
    tools = tools[tools.groupby((tools != tools.shift()).cumsum()).transform("size") * step_s >= CHANGED_S]
    return max(0, int((tools != tools.shift()).sum()) - 1)


@dataclass(frozen=True)
class Measured:
    apms: dict[str, Any]
    frames: pd.DataFrame
    """The frames looked at, with `phase`, and `own` for those that count as this surgeon's."""
    motion: "Motion | None"


def measure(
    tracks: pd.DataFrame,
    params: MotionParams,
    footage: "Recording | Observer | None" = None,
    phases: pd.Series | None = None,
    left_out_s: Sequence[tuple[float, float]] = (),
) -> Measured:
    """`phases` names the phase that starts at each frame number. `left_out_s` is time that is someone else's."""
    frames = looked_at(tracks).assign(own=True, phase=None)
    step_s = float(np.nan_to_num(usual_step_s(frames["time_s"].to_numpy())))
    for start_s, end_s in left_out_s:
        frames["own"] &= ~frames["time_s"].between(start_s, end_s, "left")
    if phases is not None:
        frames["phase"] = phases.reindex(frames["frame"], method="ffill").to_numpy()
    motion, reason = None, NO_VIDEO
    if footage is not None:
        from lapbench.motion.corrected import Motion
        from lapbench.motion.scene import Observer, observe

        scene = footage.scene(tracks) if isinstance(footage, Observer) else observe(tracks, footage)
        motion = Motion.of(scene, step_s, params.corrected)
        reason = "No instrument was tracked through frames in which the camera's motion could be measured."

    def part(chosen: pd.Series) -> dict[str, Any]:
        own = frames[chosen].assign(run=((chosen != chosen.shift()) | (frames.get("run", chosen).diff() != 0)).cumsum())
        rows = tracks[tracks["frame"].isin(own["frame"])]
        values = pixel_apms(rows, own, step_s, params) | {"corrected": None, "corrected_reason": reason}
        if motion:
            corrected, coverage = motion.summary(lambda numbers: numbers.isin(own["frame"]))
            why = f"Only {coverage['measured_share']:.0%} of the instruments' time in view could be measured."
            values |= {"corrected": corrected, "corrected_reason": None if corrected else why, "coverage": coverage}
        return values | {"tool_changes": tool_changes(rows, params.corrected.holding_tools, step_s)}

    apms = part(frames["own"]) | {
        "fps": 1 / step_s if step_s else None,
        **{name: int(frames[name].iloc[0]) for name in ("width", "height")},
        "left_out_s": float((~frames["own"]).sum() * step_s),
        "phases": {name: part(frames["own"] & (frames["phase"] == name)) for name in frames["phase"].dropna().unique()},
    }
    if motion:
        apms["view"] = {"diameter_px": motion.scene.view.diameter, "circular": motion.scene.view.circular}
    return Measured(apms, frames, motion)
