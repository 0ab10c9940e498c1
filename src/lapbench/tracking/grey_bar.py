"""Finds the shaft behind a box in the picture: a grey bar with two edges that runs from the box out of the view.

This is for detectors that give boxes and no masks.
"""

from collections.abc import Iterable, Mapping
from math import floor

import numpy as np
import pandas as pd

from lapbench.core.opencv import cv2
from lapbench.data.boxes import BOX
from lapbench.scene.view import lit_mask, outline, shrink
from lapbench.video.recordings import Recording

# The directions that are tried, in radians clockwise from the right.
ANGLES = np.linspace(0, 2 * np.pi, 36, endpoint=False)
_ALONG = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
_ACROSS = np.stack([-np.sin(ANGLES), np.cos(ANGLES)], axis=1)
# The strip behind a box is sampled at these shares of its length, and at these offsets in units of the box's size.
_STRIP_SHARES = np.linspace(0.05, 1.0, 9)
_STRIP_OFFSETS = np.linspace(-0.6, 0.6, 21)
# The lengths that a strip may have, and the least that can be judged, in units of the box's size.
_STRIP_LENGTHS = np.linspace(0, 2, 21)
_SHORTEST = 0.25
# In grey levels: edges that are too faint for a shaft, and the credit for a direction that leaves the view at once.
_FAINT = 6.0
_UNSEEN = 12.0
# Neighbouring pictures say the same, so only one in this many seconds is read.
_LOOK_S = 0.2
# A box table's column for what `BarReader` gave for each box, so that the footage need not be decoded again.
WEIGHTS = "direction_weights"


def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The picture at (..., 2) points, where pixel (0, 0) spans 0 to 1."""
    flat = (points.reshape(-1, points.shape[-2], 2) - 0.5).astype(np.float32)
    return cv2.remap(image, flat, None, cv2.INTER_LINEAR).reshape(*points.shape[:-1], -1)


def _bar_strength(profiles: np.ndarray) -> np.ndarray:
    """For (n, across, 3) colour profiles: the contrast of the best pair of opposed edges with grey between them."""
    half = profiles.shape[1] // 2
    steps = np.zeros_like(profiles)
    steps[:, 1:-1] = profiles[:, 2:] - profiles[:, :-2]
    opposed = -steps[:, :half] @ steps[:, half + 1 :].transpose(0, 2, 1) / 3  # (n, left edge, right edge)

    brightest = profiles.max(-1)
    summed_saturation = ((brightest - profiles.min(-1)) / (brightest + 20)).cumsum(1)
    left = np.arange(half)[:, None]
    right = np.arange(half + 1, profiles.shape[1])
    saturation = (summed_saturation[:, right - 1][:, None] - summed_saturation[:, :half, None]) / (right - 1 - left)
    strength = np.sqrt(opposed.clip(0)) * (1 - 2 * saturation).clip(0)
    return np.where(right - left >= half // 3, strength, 0).max((1, 2))


def direction_weights(image: np.ndarray, view_mask: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A weight of 1 or more for each of `ANGLES`. A shaft shows in each third of the way to the view's border.

    Where no bar shows inside the view, the shaft is likely to run where it cannot be seen.
    """
    sides = box[2:] - box[:2]
    size = np.sqrt(sides.prod())
    centre = (box[:2] + box[2:]) / 2
    to_edge = (sides / 2 / (np.abs(_ALONG) + 1e-9)).min(-1, keepdims=True)

    probes = centre + (to_edge + size * _STRIP_LENGTHS)[..., None] * _ALONG[:, None]
    in_view = np.logical_and.accumulate(_sample(view_mask, probes)[..., 0] > 127, axis=1)
    lengths = (in_view.sum(1) - 1) * _STRIP_LENGTHS[1]
    seen = lengths >= _SHORTEST

    strengths = np.full(len(ANGLES), _UNSEEN)
    if seen.any():
        rays = centre + (to_edge + size * lengths[:, None] * _STRIP_SHARES)[..., None] * _ALONG[:, None]
        strips = _sample(image, rays[seen, :, None] + size * _STRIP_OFFSETS[:, None] * _ACROSS[seen, None, None])
        thirds = strips.reshape(-1, 3, len(_STRIP_OFFSETS), 3).mean(1, dtype=np.float32)
        strengths[seen] = _bar_strength(thirds).reshape(-1, 3).min(1)
    return 1 + (strengths / _FAINT) ** 3


def _look_number(time_s: float) -> int:
    return floor(time_s / _LOOK_S + 0.25)


class BarReader:
    """Is shown some of a recording's pictures in order, and keeps the direction weights of their boxes."""

    def __init__(self) -> None:
        self._looked: int | None = None
        self.weights: dict[tuple[int, int], np.ndarray] = {}
        """(ANGLES,) by frame and the box's key."""

    def see(self, frame: int, time_s: float, image: np.ndarray, boxes: Mapping[int, np.ndarray]) -> None:
        """Takes a picture at working size, with x1, y1, x2, y2 in it. One that comes too soon is passed over."""
        if not boxes or _look_number(time_s) == self._looked:
            return
        self._looked = _look_number(time_s)
        view_mask = lit_mask(image.shape[:2], outline(image), 2)
        for key, box in boxes.items():
            if (box[2:] > box[:2]).all():
                self.weights[frame, key] = direction_weights(image, view_mask, box).astype(np.float32)

    def column(self, frames: Iterable[int], keys: Iterable[int]) -> list[np.ndarray | None]:
        """The `WEIGHTS` of these boxes."""
        return [self.weights.get(box) for box in zip(frames, keys, strict=True)]


def _from_footage(boxes: pd.DataFrame, recording: Recording) -> list[np.ndarray | None]:
    reader = BarReader()
    corners = boxes[BOX].to_numpy()
    rows_by_frame = boxes.groupby("frame").indices
    firsts = boxes.groupby(boxes["time_s"].map(_look_number))[["frame", "time_s"]].first()
    times_s = firsts.set_index("frame")["time_s"]
    for frame in recording.frames_at(firsts["frame"], boxes[["width", "height"]].iloc[0]):
        image, scale = shrink(frame.image)
        in_picture = {row: corners[row] * scale for row in rows_by_frame[frame.index]}
        reader.see(frame.index, times_s[frame.index], image, in_picture)
    return reader.column(boxes["frame"], range(len(boxes)))


def read_direction_weights(boxes: pd.DataFrame, recording: Recording) -> np.ndarray:
    """(boxes, ANGLES) weights from one case's footage. They are all 1 for a box whose picture was not read."""
    weights = np.ones((len(boxes), len(ANGLES)), np.float32)
    for row, read in enumerate(boxes[WEIGHTS] if WEIGHTS in boxes else _from_footage(boxes, recording)):
        if isinstance(read, np.ndarray):
            weights[row] = read
    return weights
