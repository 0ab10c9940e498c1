"""The endoscope's field of view: the lit part of the frame, usually a circle."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from lapbench.core.opencv import cv2, resize

# Pictures are measured at this size, so that the answers do not depend on the recording's.
WORKING_HEIGHT = 240
DARK = 22


def shrink(image: np.ndarray) -> tuple[np.ndarray, float]:
    """The picture at working size, and its pixels per pixel of the original."""
    scale = WORKING_HEIGHT / min(image.shape[:2])
    return resize(image, (round(image.shape[1] * scale), round(image.shape[0] * scale))), scale


def outline(image: np.ndarray) -> np.ndarray:
    """The convex outline, (n, 2), of the largest lit area. That leaves out captions in the border."""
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


@dataclass(frozen=True)
class View:
    centre: np.ndarray
    diameter: float
    """The frame's diagonal where no circle shows."""
    circular: bool


def find_view(image: np.ndarray) -> View:
    """From one picture at working size, best the mean of many, in which no tissue is as dark as the border."""
    size, points = np.array(image.shape[1::-1]), outline(image) + 0.5
    points = points[((points > 2) & (points < size - 2)).all(1)]
    if len(points) >= 12:
        start = [*size / 2, np.median(np.linalg.norm(points - size / 2, axis=1))]
        fit = least_squares(lambda c: np.linalg.norm(points - c[:2], axis=1) - c[2], start, loss="cauchy")
        if np.quantile(np.abs(fit.fun), 0.7) < 1.5 and 2 * fit.x[2] < np.hypot(*size):
            return View(fit.x[:2], float(2 * fit.x[2] + 1), True)
    return View(size / 2, float(np.hypot(*size)), False)
