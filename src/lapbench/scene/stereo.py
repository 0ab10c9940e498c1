"""Tells a recording that holds two views of one scene, as stereo recorders write."""

import numpy as np

from lapbench.core.opencv import cv2

# Two views differ by a disparity of at most this share of their width. Halves of one view correlate under 0.4.
MOST_DISPARITY = 0.1
LEAST_CORRELATION = 0.7


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    rows = first.shape[0] // 5
    columns = first.shape[1] // 5
    middle = first[rows:-rows, columns:-columns]
    if middle.std() < 1:
        return False
    reach = round(MOST_DISPARITY * first.shape[1])
    band = second[rows - 2 : 2 - rows, columns - reach : reach - columns]
    return bool(cv2.matchTemplate(band, middle, cv2.TM_CCOEFF_NORMED).max() > LEAST_CORRELATION)


def holds_two_views(image: np.ndarray) -> bool:
    """Whether the halves of an RGB picture at working size show the same, side by side or one above the other."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 1.5) - cv2.GaussianBlur(grey, (0, 0), 6)
    height, width = np.array(detail.shape) // 2
    return _alike(detail[:, :width], detail[:, -width:]) or _alike(detail[:height], detail[-height:])
