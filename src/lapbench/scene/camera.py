"""The camera's motion from frame to frame, from the tissue alone. Points are complex numbers x + iy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from lapbench.core.opencv import cv2
from lapbench.core.params import Fraction, Section
from lapbench.scene.view import is_set

# In working pixels: the side of Lucas-Kanade's window, which is fastest as a multiple of 8, and how far a point
# keeps from what is not tissue.
WINDOW = 16
MARGIN_PX = 6
# Brighter than this in all colours is a glint, which follows the lamp and not the tissue.
GLINT = 235
# A texture with less contrast than this is compression noise, which stays still whatever the camera does.
FAINTEST = 2.0
WEAKEST_CORNER = 1e-4


class CameraParams(Section):
    """`follow.camera` in params.yaml."""

    cell_px: PositiveInt
    renew_s: PositiveFloat
    max_gap_s: PositiveFloat
    bridge_s: NonNegativeFloat
    fewest_points: PositiveInt
    least_agreeing: Fraction


@dataclass(frozen=True)
class Similarity:
    """A turn, a zoom and a shift: the point z goes to turn·z + shift."""

    turn: complex
    shift: complex

    def inverse(self) -> "Similarity":
        """The way back."""
        return Similarity(1 / self.turn, -self.shift / self.turn)


@dataclass(frozen=True)
class Cover:
    """What an instrument hides or drags along: a disc, and where its direction is known, a bar from there on."""

    centre: complex
    radius: float
    direction: complex = 0
    """Of length 1, towards the port."""

    def hides(self, points: np.ndarray, margin: float) -> np.ndarray:
        """For each point, whether it lies within `margin` of the cover."""
        offsets = points - self.centre
        along = np.maximum((offsets * np.conj(self.direction)).real, 0)
        return np.abs(offsets - along * self.direction) < self.radius + margin


def _texture(grey: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """Fine detail only: smoke and the lamp's falloff are smooth, and the border does not move with the tissue."""
    detail = cv2.addWeighted(grey, 4, cv2.blur(grey, (9, 9)), -4, 128)
    return cv2.copyTo(detail, lit, np.full_like(detail, 128))


def _corners(image: np.ndarray, texture: np.ndarray, lit: np.ndarray, cell: int) -> np.ndarray:
    """The best corner of each cell of a grid, so that each part of the view has a say in line with its area.

    The strongest corners of a picture crowd onto the wet organ that is being pulled, which is not the camera's doing.
    """
    usable = cv2.bitwise_and(lit, cv2.bitwise_not(cv2.inRange(image, (GLINT,) * 3, (255,) * 3)))
    usable = cv2.erode(usable, np.ones((2 * MARGIN_PX - 1,) * 2, np.uint8))
    if cv2.meanStdDev(texture, mask=usable)[1].item() < FAINTEST:
        return np.empty(0, np.complex64)
    (rows, columns), spare = np.divmod(texture.shape, cell)
    top, left = spare // 2
    strength = cv2.copyTo(cv2.cornerMinEigenVal(texture, 5), usable)[top:, left:][: rows * cell, : columns * cell]
    cells = strength.reshape(rows, cell, columns, cell).swapaxes(1, 2).reshape(rows, columns, -1)
    row, column = np.nonzero(cells.max(-1) > WEAKEST_CORNER)
    y, x = np.divmod(cells.argmax(-1)[row, column], cell)
    return (left + column * cell + x + 1j * (top + row * cell + y)).astype(np.complex64)


def _fit(points: np.ndarray, moved: np.ndarray) -> tuple[Similarity, int]:
    """The similarity that most points follow, by reweighted least squares, and how many of them agree with it."""
    flow = moved - points
    usual = complex(*np.median(flow.view(np.float32).reshape(-1, 2), axis=0))
    misses = np.abs(flow - usual)
    for _ in range(4):
        spread = np.partition(misses, len(misses) // 3)[len(misses) // 3] + 0.02
        weights = 1 / (1 + (misses / (2 * spread)) ** 2) ** 2
        weights /= weights.sum()
        centre = weights @ points
        offsets = points - centre
        stretch = np.vdot(offsets * weights, flow) / (weights @ np.abs(offsets) ** 2 + 1e-6)
        shift = weights @ flow
        misses = np.abs(flow - shift - stretch * offsets)
    # Near tissue slides past far tissue in proportion to the motion.
    agreeing = int((misses < min(0.4 + 0.15 * abs(usual), 3)).sum())
    return Similarity(complex(1 + stretch), complex(shift - stretch * centre)), agreeing


class CameraFollower:
    """Is shown a recording's frames in order, at working size."""

    def __init__(self, params: CameraParams) -> None:
        self._params = params
        self._points = np.empty(0, np.complex64)
        self._picked_s = -np.inf
        self._time_s = -np.inf
        self._texture = np.empty(0)

    def _follow(self, texture: np.ndarray, lit: np.ndarray, covers: Sequence[Cover]) -> Similarity | None:
        points = self._points
        for cover in covers:
            points = points[~cover.hides(points, MARGIN_PX)]
        if len(points) < self._params.fewest_points:
            return None
        pairs, found, _ = cv2.calcOpticalFlowPyrLK(
            self._texture,
            texture,
            points.view(np.float32).reshape(-1, 1, 2),
            None,
            winSize=(WINDOW, WINDOW),
            maxLevel=2,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
        )
        moved = pairs.reshape(-1).view(np.complex64)
        kept = (found[:, 0] == 1) & is_set(lit, moved)
        self._points = moved[kept]
        if kept.sum() < self._params.fewest_points:
            return None
        motion, agreeing = _fit(points[kept], moved[kept])
        return (
            motion if agreeing >= max(self._params.fewest_points, self._params.least_agreeing * len(points)) else None
        )

    def see(
        self, image: np.ndarray, grey: np.ndarray, time_s: float, lit: np.ndarray, covers: Sequence[Cover]
    ) -> Similarity | None:
        """The tissue's motion since the frame before, or None if it cannot be told.

        `image` is (height, width, 3) uint8 RGB and `grey` its grey. `lit` masks the view, and `covers` are those
        of the frame before.
        """
        texture = _texture(grey, lit)
        motion = None
        is_blank = cv2.meanStdDev(texture, mask=lit)[1].item() < FAINTEST
        if time_s - self._time_s <= self._params.max_gap_s and not is_blank:
            motion = self._follow(texture, lit, covers)
        if motion is None or time_s - self._picked_s >= self._params.renew_s:
            self._points = _corners(image, texture, lit, self._params.cell_px)
            self._picked_s = time_s
        self._texture = texture
        self._time_s = time_s
        return motion
