"""One pass over a case's video for all that the corrected APMs need of its pixels. Points are complex numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.core.opencv import cv2
from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, looked_at, present
from lapbench.video.camera import motion_between, texture, tissue_mask
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording
from lapbench.video.shaft import find_shaft
from lapbench.video.view import View, find_view, lit_mask, shrink

# The tissue is followed at least this often where the video allows, across holes in the tracks of up to this long.
FOLLOW_S, BRIDGE_S = 0.12, 2.0
SHAFT_EVERY_S = 0.29
# The inside of the body is red. A frame is outside it if it has under this share of the case's redness.
RED, OUTSIDE_SHARE = 0.1, 0.25


@dataclass(frozen=True)
class Scene:
    """Lengths are in pixels of the recording."""

    view: View
    frames: pd.DataFrame
    """For each frame of the tracks: `inside` the body, and `turn` and `shift`, such that tissue at z, from the view's
    centre, in the frame before is now at turn·z + shift. Both are NaN where that is not known."""
    boxes: pd.DataFrame
    """The tracked boxes, whether their shaft was `looked` for, and its `angle` and `shaft_px` if it was found."""


def _walk(recording: Recording, frames: pd.DataFrame) -> Iterator[tuple[Frame, int | None]]:
    """The tracks' frames with their row numbers, and between them as many others as following the tissue needs."""
    numbers, times_s, at, last_s = frames["frame"].to_numpy(), frames["time_s"].to_numpy(), 0, -np.inf
    for frame in recording.frames_at(numbers, frames[["width", "height"]].iloc[0], between=True):
        if frame.index == numbers[at]:
            yield frame, at
            at, last_s = at + 1, frame.time_s
        elif at and times_s[at] - times_s[at - 1] <= BRIDGE_S and frame.time_s - last_s >= FOLLOW_S:
            yield frame, None
            last_s = frame.time_s


def _inside(redness: np.ndarray) -> np.ndarray:
    """Black frames have NaN. In footage that is nowhere red, colour says nothing."""
    typical = np.quantile(np.nan_to_num(redness), 0.9)
    return redness > (OUTSIDE_SHARE * typical if typical > RED else -np.inf)


def observe(tracks: pd.DataFrame, recording: Recording) -> Scene:
    frames, boxes = looked_at(tracks), present(tracks).dropna(subset="track").reset_index(drop=True)
    rows_of, corners, identities = boxes.groupby("frame").indices, boxes[BOX].to_numpy(), boxes["track"].to_numpy(int)
    motion, redness = np.full((len(frames), 2), np.nan, complex), np.full(len(frames), np.nan)
    shafts, angles = np.full((len(boxes), 2), np.nan), {}
    looked = np.zeros(len(boxes), bool)
    rows, turn, shift, measured_s, total = [], complex(1), complex(0), -np.inf, np.zeros(1, np.float32)
    before: tuple[float, np.ndarray, np.ndarray] | None = None
    for frame, at in progress(_walk(recording, frames), f"Following the camera in {frames['case'].iloc[0]}"):
        image, scale = shrink(frame.image)
        lit = lit_mask(image, 5)
        if at is not None:
            rows = [row for row in rows_of.get(frame.index, []) if (corners[row, 2:] > corners[row, :2]).all()]
            red, green, blue, _ = cv2.mean(image, lit)
            redness[at] = (red - max(green, blue)) / max(red, green, blue) if red + green + blue else np.nan
            if frame.time_s - measured_s >= SHAFT_EVERY_S:
                measured_s, total = frame.time_s, total + image.astype(np.float32) * (not np.isnan(redness[at]))
                looked[rows] = True
                for row in rows:
                    found = find_shaft(image, lit, corners[row] * scale)
                    angles[identities[row]] = found and found.angle
                    shafts[row] = (found.angle, found.width / scale) if found else np.nan
        tools = [(corners[row] * scale, angles.get(identities[row]) or np.nan) for row in rows]
        detail = texture(image, lit)
        step = motion_between(before[1], detail, before[2]) if before and frame.time_s - before[0] <= BRIDGE_S else None
        turn, shift = (step[0] * turn, step[0] * shift + step[1] / scale) if step else (np.nan, np.nan)
        before = (frame.time_s, detail, tissue_mask(image, lit, tools))
        if at is not None:
            motion[at], turn, shift = (turn, shift), 1, 0
    # The border is darker than any tissue is on average.
    view = find_view(cv2.convertScaleAbs(total, alpha=120 / max(np.quantile(total, 0.9), 1)))
    view = View(view.centre / scale, view.diameter / scale, view.circular)
    inside, (turns, shifts) = _inside(redness), motion.T
    known = np.where(inside & np.roll(inside, 1), 1, np.nan)
    frames = frames.assign(
        inside=inside, turn=turns * known, shift=(shifts + (turns - 1) * complex(*view.centre)) * known
    )
    return Scene(view, frames, boxes.assign(looked=looked, angle=shafts[:, 0], shaft_px=shafts[:, 1]))
