"""One case's APMs: the paper's in pixels, and with its scene the corrected ones; for the whole and for each phase."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lapbench.data.boxes import UNKNOWN_TOOL, looked_at, usual_step_s
from lapbench.motion.pixel import pixel_apms
from lapbench.motion.settings import MotionParams
from lapbench.motion.tool_changes import tool_changes

if TYPE_CHECKING:
    from lapbench.motion.corrected import Motion
    from lapbench.motion.scene import Scene

INSIDE = "inside"
NOTHING_TO_MEASURE = {
    "outside": "the scope was outside the body",
    "trocar": "the scope was inside the trocar",
    "no_signal": "there was no picture",
    "frozen": "the picture was frozen",
}
NO_VIDEO = "There is no video, so the camera's motion is not known."
NO_INSTRUMENT = "No instrument was followed through frames in which the camera's motion could be measured."

Intervals = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Measured:
    """A case's figures, and what its page is drawn from."""

    apms: dict[str, Any]
    """As apm.json holds them."""
    frames: pd.DataFrame
    """Each frame's `frame`, `time_s`, `phase` and `status`; `own` if it is this surgeon's, and `counts` if it is also
    inside the body."""
    motion: "Motion | None"
    scene: "Scene | None"


def _step_s(frames: pd.DataFrame) -> float:
    return float(np.nan_to_num(usual_step_s(frames["time_s"].to_numpy())))


def sampled_frames(tracks: pd.DataFrame, frames: pd.DataFrame) -> pd.Series:
    """Which of `frames` the detector saw, as far as the table's column `detected` tells. Without it, all of them.

    Where it found nothing for a while, it is taken to have gone on at its usual rate.
    """
    if "detected" not in tracks or tracks["detected"].dropna().all():
        return pd.Series(True, frames.index)
    found = frames["frame"].isin(tracks.loc[tracks["detected"].fillna(False), "frame"])
    found_s = frames["time_s"].where(found)
    step_s = found_s.dropna().diff().quantile(0.25)
    samples_since = np.floor((frames["time_s"] - found_s.ffill()) / step_s + 0.01)
    return found | ((samples_since.diff() > 0) & ~(found_s.bfill() - frames["time_s"] < step_s / 2))


def _timeline(
    tracks: pd.DataFrame, scene: "Scene | None", phases: pd.Series | None, left_out_s: Intervals
) -> pd.DataFrame:
    """The frames, with how long each `lasts_s`, whether it `counts`, and the unbroken `spell` that it is part of."""
    frames = looked_at(tracks).assign(status=INSIDE, camera_known=False)
    frames["sampled"] = sampled_frames(tracks, frames)
    if scene is not None:
        about = frames.drop(columns=["time_s", "status", "sampled", "camera_known"]).set_index("frame")
        nearest = about.reindex(scene.frames["frame"], method="nearest").reset_index(drop=True)
        seen = scene.frames[["frame", "time_s", "status", "sampled"]].assign(camera_known=scene.frames["turn"].notna())
        frames = pd.concat([seen, nearest], axis=1)
    step_s = _step_s(frames)
    times_s = frames["time_s"]
    new_run = frames["run"].diff() != 0 if "run" in frames else times_s.diff().isna()
    ends_s = times_s.shift(-1).mask(new_run.shift(-1, fill_value=True), times_s + step_s)
    frames = frames.assign(own=True, lasts_s=ends_s - times_s)
    breaks = new_run.copy()
    for start_s, end_s in left_out_s:
        frames["own"] &= ~times_s.between(start_s, end_s, "left")
        # Where the left-out frames are absent, the frame before them would last until the frame after.
        hidden_s = (ends_s.clip(upper=end_s) - (times_s + step_s).clip(lower=start_s)).clip(lower=0)
        frames["lasts_s"] -= hidden_s
        breaks |= hidden_s.shift(fill_value=0) > step_s / 2
    frames["lasts_s"] = frames["lasts_s"].clip(lower=0)
    frames["counts"] = frames["own"] & (frames["status"] == INSIDE)
    frames["spell"] = (breaks | (frames["counts"] != frames["counts"].shift())).cumsum()
    frames["phase"] = None if phases is None else phases.reindex(frames["frame"], method="ffill").to_numpy()
    return frames


def _coverage(frames: pd.DataFrame, motion: "Motion | None") -> dict[str, Any]:
    """Of this surgeon's frames."""
    counted = frames[frames["counts"]]
    left_out_s = frames[~frames["counts"]].groupby("status")["lasts_s"].sum().to_dict()
    unknown = ~counted["camera_known"] & (counted["spell"].diff() == 0)
    return {
        "measured_share": motion.measured_share(counted) if motion else 0.0,
        "camera_unknown_s": float(counted["time_s"].diff()[unknown].sum()),
        "outside_s": left_out_s.get("outside", 0.0),
        "left_out_s": left_out_s,
    }


def _why_none(coverage: dict[str, Any], duration_s: float) -> str:
    left_out_s = coverage["left_out_s"]
    if sum(left_out_s.values()) > duration_s:
        share = sum(left_out_s.values()) / (sum(left_out_s.values()) + duration_s)
        cause = NOTHING_TO_MEASURE[max(left_out_s, key=left_out_s.get)]
        return f"There was nothing to measure for {share:.0%} of the time: {cause}."
    if not coverage["measured_share"]:
        return NO_INSTRUMENT
    return f"Only {coverage['measured_share']:.0%} of the instruments' time in view could be measured."


def measure(
    tracks: pd.DataFrame,
    params: MotionParams,
    scene: "Scene | None" = None,
    phases: pd.Series | None = None,
    left_out_s: Intervals = (),
) -> Measured:
    """The APMs of one case's box table. The corrected ones need its `scene`, and no video.

    `phases` names the phase that starts at each frame number. `left_out_s` is time that is someone else's.
    """
    frames = _timeline(tracks, scene, phases, left_out_s)
    followed_s = _step_s(frames)
    detected_s = _step_s(frames[frames["sampled"]])
    # The paper's APMs are of the detector's own boxes, on the frames that it saw.
    boxes = tracks[tracks["detected"].fillna(True)] if "detected" in tracks else tracks
    boxes = boxes[boxes["tool"] != UNKNOWN_TOOL]
    motion = None
    if scene is not None:
        from lapbench.motion.corrected import Motion

        motion = Motion.of(tracks, scene, frames, params.corrected)

    def part(chosen: pd.Series) -> dict[str, Any]:
        counts = chosen & frames["counts"]
        runs = ((counts != counts.shift()) | (frames["spell"].diff() != 0)).cumsum()
        counted = frames.assign(run=runs)[counts]
        duration_s = float(counted["lasts_s"].sum())
        sampled = counted[counted["sampled"]]
        rows = boxes[boxes["frame"].isin(sampled["frame"])]
        values = pixel_apms(rows, sampled, detected_s, duration_s, params)
        values["tool_changes"] = tool_changes(rows, params.corrected.holding_tools, detected_s, params.tool_changes)
        if scene is None:
            return values | {"corrected": None, "corrected_reason": NO_VIDEO}
        coverage = _coverage(frames[chosen], motion)
        # Motion happens between frames, so the last frame of each spell adds no time to it.
        minutes = (duration_s - followed_s * counted["spell"].nunique()) / 60
        corrected = motion.summary(counted, minutes) if motion and minutes > 0 else None
        reason = None if corrected else _why_none(coverage, duration_s)
        return values | {"corrected": corrected, "corrected_reason": reason, "coverage": coverage}

    apms = part(frames["own"]) | {
        "fps": 1 / detected_s if detected_s else None,
        "followed_fps": 1 / followed_s if followed_s else None,
        **{name: int(frames[name].iloc[0]) for name in ("width", "height")},
        "left_out_s": float(frames.loc[~frames["own"], "lasts_s"].clip(lower=followed_s).sum()),
        "phases": {name: part(frames["own"] & (frames["phase"] == name)) for name in frames["phase"].dropna().unique()},
    }
    if scene is not None:
        apms["view"] = {"diameter_px": scene.view.diameter, "circular": scene.view.circular}
    return Measured(apms, frames, motion, scene)
