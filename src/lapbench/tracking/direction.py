"""Which way each box's shaft runs, and so which port it may have come through."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from lapbench.data.boxes import BOX
from lapbench.video.recordings import Recording
from lapbench.video.shaft import ANGLES, from_geometry, from_picture
from lapbench.video.view import lit_mask, shrink

# Where a port may lie in the picture's plane: in each direction, near or far, in half diagonals from the centre.
PORT_ANGLES = np.tile(ANGLES, 2)
PORTS = np.repeat([1.2, 3.0], len(ANGLES))[:, None] * np.stack([np.cos(PORT_ANGLES), np.sin(PORT_ANGLES)], 1)
# The camera turns and the shaft is seen roughly, so directions are blurred by this many of ANGLES' steps.
BLUR, WRONG = 2.0, 0.1
# At a high frame rate neighbouring pictures say the same, so one is measured this often.
LOOK_EVERY_S = 0.2
# Boxes worked on together, so that a long operation needs no more memory than a short one.
AT_ONCE = 2000


def centres(boxes: pd.DataFrame) -> np.ndarray:
    """(n, 2), in half diagonals from the frame's centre."""
    corners, size = boxes[BOX].to_numpy(), boxes[["width", "height"]].to_numpy(float)
    return (corners[:, :2] + corners[:, 2:] - size) / np.hypot(*size.T)[:, None]


def _from_pictures(boxes: pd.DataFrame, recording: Recording) -> np.ndarray:
    frames = boxes.groupby(np.floor(boxes["time_s"] / LOOK_EVERY_S + 1e-6))["frame"].first()
    rows_of, corners = boxes.groupby("frame").indices, boxes[BOX].to_numpy()
    weights = np.ones((len(boxes), len(ANGLES)), np.float32)
    for frame in recording.frames_at(frames, boxes[["width", "height"]].iloc[0]):
        image, scale = shrink(frame.image)
        mask = lit_mask(image, 2)
        for row in rows_of[frame.index]:
            weights[row] = from_picture(image, mask, corners[row] * scale)
    return weights


def _likelihoods(boxes: pd.DataFrame, seen: np.ndarray) -> np.ndarray:
    weights = seen * from_geometry(boxes[BOX].to_numpy(), boxes[["width", "height"]].to_numpy()[0])
    weights = gaussian_filter1d(weights / weights.mean(1, keepdims=True), BLUR, axis=1, mode="wrap")
    steps = np.round(np.angle(PORTS @ [1, 1j] - (centres(boxes) @ [1, 1j])[:, None]) / ANGLES[1]).astype(int)
    return np.take_along_axis(np.log(WRONG + (1 - WRONG) * weights), steps, 1).astype(np.float16)


def port_likelihoods(boxes: pd.DataFrame, recording: Recording | None) -> np.ndarray:
    """(boxes, ports): the log of how much better each of `PORTS` explains a box than chance does."""
    seen = _from_pictures(boxes, recording) if recording else np.ones((len(boxes), 1))
    return np.concatenate(
        [_likelihoods(boxes[at : at + AT_ONCE], seen[at : at + AT_ONCE]) for at in range(0, len(boxes), AT_ONCE)]
    )
