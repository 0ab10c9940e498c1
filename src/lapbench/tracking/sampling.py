"""Between pictures and points. A point is a complex number x + iy, and a pixel's centre has whole coordinates."""

import numpy as np

from lapbench.core.opencv import cv2


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The picture at (rows, columns) points, interpolated: (rows, columns), or with its channels last. 0 outside."""
    pairs = np.ascontiguousarray(points, np.complex64).view(np.float32).reshape(*points.shape, 2)
    return cv2.remap(image, pairs, None, cv2.INTER_LINEAR)


def points_of(mask: np.ndarray) -> np.ndarray:
    """The (n,) pixels at which a uint8 mask is set."""
    found = cv2.findNonZero(mask)
    if found is None:
        return np.empty(0, np.complex64)
    return found.astype(np.float32).reshape(-1).view(np.complex64)


def mask_of(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A (height, width) uint8 mask that is 255 at these pixels."""
    mask = np.zeros(shape[:2], np.uint8)
    mask[points.imag.astype(np.intp), points.real.astype(np.intp)] = 255
    return mask
