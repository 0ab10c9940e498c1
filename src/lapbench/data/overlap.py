"""The overlap of boxes given as x1, y1, x2, y2."""

import numpy as np


def paired_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of two (..., 4) arrays of boxes, which broadcast against each other."""
    top_left = np.maximum(first[..., :2], second[..., :2])
    bottom_right = np.minimum(first[..., 2:], second[..., 2:])
    shared = (bottom_right - top_left).clip(0).prod(-1)
    first_area = (first[..., 2:] - first[..., :2]).prod(-1)
    second_area = (second[..., 2:] - second[..., :2]).prod(-1)
    return shared / np.maximum(first_area + second_area - shared, 1e-12)
