"""Which way each box's shaft runs, and so which port it may have come through."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from lapbench.data.boxes import BOX, looked_at, present
from lapbench.scene.glances import Glance, Notes, measurable, slot_of
from lapbench.scene.shaft import ANGLES, from_geometry, from_picture
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording

# Where a port may lie in the picture's plane: in each direction, near or far, in half diagonals from the centre.
PORT_ANGLES = np.tile(ANGLES, 2)
PORTS = np.repeat([1.2, 3.0], len(ANGLES))[:, None] * np.stack([np.cos(PORT_ANGLES), np.sin(PORT_ANGLES)], 1)
# The camera turns and the shaft is seen roughly, so directions are blurred by this many of ANGLES' steps.
BLUR, WRONG = 2.0, 0.1
# Neighbouring pictures say the same, so only one in this many glances is measured.
SLOTS_A_LOOK = 2
# Boxes worked on together, so that a long operation needs no more memory than a short one.
AT_ONCE = 2000


def centres(boxes: pd.DataFrame) -> np.ndarray:
    """(n, 2), in half diagonals from the frame's centre."""
    corners, size = boxes[BOX].to_numpy(), boxes[["width", "height"]].to_numpy(float)
    return (corners[:, :2] + corners[:, 2:] - size) / np.hypot(*size.T)[:, None]


class Directions:
    """Is shown a case's glances in order, with the detector's boxes in order of falling score."""

    def __init__(self) -> None:
        self.notes, self._slot = Notes(len(ANGLES)), np.nan

    def see(self, glance: Glance, boxes: np.ndarray) -> None:
        if glance.sampled and (slot := slot_of(glance.time_s) // SLOTS_A_LOOK) != self._slot:
            self._slot, mask = slot, glance.lit(2)
            for box in measurable(boxes):
                self.notes.add(glance.index, box, from_picture(glance.image, mask, box * glance.scale))

    @classmethod
    def of(cls, table: pd.DataFrame, recording: Recording) -> "Directions":
        directions, frames, boxes = cls(), looked_at(table), present(table)
        boxes = boxes.sort_values("score", ascending=False, kind="stable") if "score" in boxes else boxes
        rows_of, corners = boxes.groupby("frame").indices, boxes[BOX].to_numpy()
        frames = frames.groupby(slot_of(frames["time_s"]) // SLOTS_A_LOOK).head(1).set_index("frame")
        for frame in recording.frames_at(rows_of.keys() & frames.index, frames[["width", "height"]].iloc[0]):
            glance = Glance.at(Frame(frames.at[frame.index, "time_s"], frame.index, frame.load))
            directions.see(glance, corners[rows_of[frame.index]])
        return directions


def _likelihoods(boxes: pd.DataFrame, seen: np.ndarray) -> np.ndarray:
    weights = seen * from_geometry(boxes[BOX].to_numpy(), boxes[["width", "height"]].to_numpy()[0])
    weights = gaussian_filter1d(weights / weights.mean(1, keepdims=True), BLUR, axis=1, mode="wrap")
    steps = np.round(np.angle(PORTS @ [1, 1j] - (centres(boxes) @ [1, 1j])[:, None]) / ANGLES[1]).astype(int)
    return np.take_along_axis(np.log(WRONG + (1 - WRONG) * weights), steps, 1).astype(np.float16)


def port_likelihoods(boxes: pd.DataFrame, directions: Directions | None) -> np.ndarray:
    """(boxes, ports): the log of how much better each of `PORTS` explains a box than chance does."""
    seen, rows = (directions or Directions()).notes.of(boxes)
    seen = np.vstack([seen, np.ones(len(ANGLES), seen.dtype)])
    return np.concatenate(
        [_likelihoods(boxes[at : at + AT_ONCE], seen[rows[at : at + AT_ONCE]]) for at in range(0, len(boxes), AT_ONCE)]
    )
