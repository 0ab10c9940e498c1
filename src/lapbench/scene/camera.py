"""The camera's motion between two pictures, from the tissue alone."""

from collections.abc import Iterable

import numpy as np

from lapbench.core.opencv import cv2

FEWEST_POINTS, LEAST_AGREEING = 10, 0.25
CELL, WINDOW = 24, 13
GLINT = 235
# A texture with less contrast than this is compression noise, which stays still whatever the camera does.
FAINTEST, WEAKEST = 2.0, 1e-4


def texture(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Fine detail only: smoke and the lamp's falloff are smooth, and the border does not move with the tissue."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    detail = cv2.addWeighted(grey, 4, cv2.blur(grey, (9, 9)), -4, 128)
    detail[mask == 0] = 128
    return detail


def tissue_mask(image: np.ndarray, lit: np.ndarray, tools: Iterable[tuple[np.ndarray, float]]) -> np.ndarray:
    """The view less glints, which follow the lamp, and each tool's box and, where its angle is known, its shaft."""
    mask = cv2.bitwise_and(lit, cv2.bitwise_not(cv2.inRange(image, (GLINT,) * 3, (255,) * 3)))
    for box, angle in tools:
        cv2.rectangle(mask, box[:2].astype(int).tolist(), box[2:].astype(int).tolist(), 0, -1)
        if not np.isnan(angle):
            centre = (box[:2] + box[2:]) / 2
            far = centre + sum(mask.shape) * np.array([np.cos(angle), np.sin(angle)])
            thickness = 1 + int(0.6 * np.sqrt((box[2:] - box[:2]).prod()))
            cv2.line(mask, centre.astype(int).tolist(), far.astype(int).tolist(), 0, thickness)
    return cv2.erode(mask, np.ones((WINDOW - 2,) * 2, np.uint8))


def _corners(detail: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The best corner of each cell of a grid, so that each part of the view has a say in line with its area.

    The strongest corners of a picture crowd onto the wet organ that is being pulled, which is not the camera's doing.
    """
    rows, columns = np.array(detail.shape) // CELL
    strength = cv2.copyTo(cv2.cornerMinEigenVal(detail, 5), mask)[: rows * CELL, : columns * CELL]
    cells = strength.reshape(rows, CELL, columns, CELL).swapaxes(1, 2).reshape(rows, columns, -1)
    row, column = np.nonzero(cells.max(-1) > WEAKEST)
    y, x = np.divmod(cells.argmax(-1)[row, column], CELL)
    return np.stack([column * CELL + x, row * CELL + y], 1).astype(np.float32)[:, None]


def motion_between(before: np.ndarray, after: np.ndarray, mask: np.ndarray) -> tuple[complex, complex] | None:
    """Between two textures, (a, b) such that tissue at x + iy moves to a·(x + iy) + b; None if too little agrees."""
    if cv2.meanStdDev(before, mask=mask)[1].item() < FAINTEST:
        return None
    if len(points := _corners(before, mask)) < FEWEST_POINTS:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, winSize=(WINDOW, WINDOW), maxLevel=3)
    found = found[:, 0] == 1
    if found.sum() < FEWEST_POINTS:
        return None
    # Near tissue slides past far tissue in proportion to the motion.
    limit = 0.4 + 0.15 * float(np.median(np.linalg.norm(moved - points, axis=-1)))
    fit, agreeing = cv2.estimateAffinePartial2D(
        points[found] + 0.5, moved[found] + 0.5, ransacReprojThreshold=min(limit, 3)
    )
    if fit is None or agreeing.sum() < max(FEWEST_POINTS, LEAST_AGREEING * len(points)):
        return None
    return complex(fit[0, 0], fit[1, 0]), complex(fit[0, 2], fit[1, 2])
