"""The endoscope's field of view: the lit part of the frame, usually a circle."""

from dataclasses import dataclass

import numpy as np

from lapbench.core.opencv import cv2, resize

# Pictures are measured at this size, so that the answers do not depend on the recording's.
WORKING_HEIGHT = 240
DARK = 22


def working_size(size: tuple[int, ...]) -> tuple[int, int]:
    """The width and height at which a frame of this width and height is measured."""
    scale = WORKING_HEIGHT / min(size)
    return round(size[0] * scale), round(size[1] * scale)


def shrink(image: np.ndarray) -> tuple[np.ndarray, float]:
    """The picture at working size, and its pixels per pixel of the original."""
    return resize(image, working_size(image.shape[1::-1])), WORKING_HEIGHT / min(image.shape[:2])


def outline(image: np.ndarray) -> np.ndarray:
    """The convex outline, (n, 2), of the largest lit area. That leaves out captions and insets in the border."""
    lit = cv2.bitwise_not(cv2.inRange(image, (0, 0, 0), (DARK,) * 3))
    contours, _ = cv2.findContours(
        cv2.morphologyEx(lit, cv2.MORPH_OPEN, None), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.convexHull(max(contours, key=cv2.contourArea))[:, 0] if contours else np.empty((0, 2), np.int32)


def lit_mask(shape: tuple[int, ...], around: np.ndarray, margin: int) -> np.ndarray:
    """255 inside an outline, and 0 in the dark border and within `margin` pixels of it."""
    mask = np.zeros(shape, np.uint8)
    if len(around):
        cv2.polylines(cv2.fillConvexPoly(mask, around, 255), [around], True, 0, 2 * margin)
    return mask


def is_set(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether a (height, width) uint8 mask is set at each of (n,) complex points x + iy. Beyond its edge it is not."""
    if not len(points):
        return np.zeros(0, bool)
    pairs = np.ascontiguousarray(points, np.complex64).view(np.float32).reshape(1, -1, 2)
    return cv2.remap(mask, pairs, None, cv2.INTER_NEAREST)[0] > 0


@dataclass(frozen=True)
class View:
    """In pixels. Points are complex numbers x + iy."""

    centre: complex
    diameter: float
    """The frame's diagonal where no circle shows."""
    circular: bool

    def depth(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """How far each point lies inside the view and a frame of this width and height, in diameters."""
        to_circle = self.diameter / 2 - np.abs(points - self.centre)
        edges = [to_circle, points.real, points.imag, size[0] - points.real, size[1] - points.imag]
        return np.min(edges, axis=0) / self.diameter


def _circle_through(points: np.ndarray) -> tuple[complex, float, np.ndarray]:
    """The centre and radius that fit most of the complex points, and each point's distance from that circle."""
    design = np.column_stack([2 * points.real, 2 * points.imag, np.ones(len(points))])
    weights = np.ones(len(points))
    for scale in (16, 8, 4, 2, 1, 1, 1):
        x, y, rest = np.linalg.lstsq(design * weights[:, None], np.abs(points) ** 2 * weights)[0]
        centre = complex(x, y)
        radius = float(np.sqrt(max(rest + abs(centre) ** 2, 0)))
        misses = np.abs(np.abs(points - centre) - radius)
        weights = 1 / (1 + (misses / scale) ** 2)
    return centre, radius, misses


def find_view(total: np.ndarray, scale: float) -> View:
    """From the sum of many pictures at working size, in which no tissue is as dark as the border.

    `scale` is the working pixels to one of the recording's, in which the view is given.
    """
    image = cv2.convertScaleAbs(total, alpha=120 / max(float(np.quantile(total, 0.9)), 1))
    size = np.array(image.shape[1::-1])
    points = outline(image) + 0.5
    points = points[((points > 2) & (points < size - 2)).all(1)]
    if len(points) >= 12:
        centre, radius, misses = _circle_through(points @ [1, 1j])
        if np.quantile(misses, 0.7) < 1.5 and 2 * radius < np.hypot(*size):
            return View(centre / scale, (2 * radius + 1) / scale, True)
    return View(complex(*size) / 2 / scale, float(np.hypot(*size)) / scale, False)
