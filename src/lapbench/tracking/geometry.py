"""Overlap and shape of boxes given as x1, y1, x2, y2."""

import numpy as np
import pandas as pd

from lapbench.data.boxes import BOX
from lapbench.data.overlap import paired_iou


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n, 4) and (m, 4) boxes to their (n, m) intersection over union."""
    return paired_iou(first[:, None], second[None])


def doubled(corners: np.ndarray) -> np.ndarray:
    """(n, 4) boxes at twice their width and height, around the same centres."""
    return 1.5 * corners - 0.5 * np.roll(corners, 2, axis=1)


def centres(boxes: pd.DataFrame) -> np.ndarray:
    """The boxes' (n, 2) centres, in half diagonals from the frame's centre."""
    corners = boxes[BOX].to_numpy(float)
    size = boxes[["width", "height"]].to_numpy(float)
    return (corners[:, :2] + corners[:, 2:] - size) / np.hypot(*size.T)[:, None]


def elongation(boxes: pd.DataFrame) -> np.ndarray:
    """(n,), from −1 for a tall box to 1 for a wide one."""
    width = boxes["x2"] - boxes["x1"]
    height = boxes["y2"] - boxes["y1"]
    return ((width - height) / (width + height)).to_numpy(float)
