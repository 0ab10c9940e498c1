"""Finds an instrument's pixels again in the next frame. Points are complex numbers x + iy, at working size.

A smooth shaft has no corners for a point tracker to hold, and a window on a thin jaw is mostly tissue. So all of the
instrument's edges are aligned at once, as one rigid piece that may turn and change its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.scene.camera import Cover, Similarity
from lapbench.scene.view import is_set
from lapbench.tracking.follow_settings import AlignParams
from lapbench.tracking.matching import refine, search, shows, weigh_points
from lapbench.tracking.sampling import mask_of

FEWEST_POINTS = 16
SEARCH_POINTS = 48
# Points this near another instrument are not used.
CLEARANCE_PX = 3
# A search is this rough. A fit from a shift further from the guess is taken if it leaves this share of the misfit.
SEARCH_ERROR_PX = 1.5
CLEARLY_LESS = 0.95


@dataclass(frozen=True)
class WorkingFrame:
    """One frame at working size."""

    image: np.ndarray
    """(height, width, 3) uint8 RGB."""
    lit: np.ndarray
    """(height, width) uint8, 255 inside the view."""

    @cached_property
    def fine(self) -> np.ndarray:
        """Smoothed a little, so that its slopes hold for a pixel or so."""
        return cv2.GaussianBlur(self.image, (3, 3), 0)

    @cached_property
    def coarse(self) -> np.ndarray:
        """At half the size."""
        height, width = np.array(self.lit.shape) // 2
        return cv2.resize(self.fine[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Patch:
    """Points on one instrument, and where it is."""

    points: np.ndarray
    tip: complex
    step: complex = 0
    """The tip's last step, which is the guess for its next."""
    match: float = 0
    """The share of the points' contrast that matched in that step."""


class _Fit(NamedTuple):
    turn: complex
    step: complex
    match: float


def pick_patch(picture: WorkingFrame, pixels: np.ndarray, tip: complex, params: AlignParams) -> Patch:
    """Points near the tip, on and at the edge of an instrument's (n,) pixels. Those with most contrast are likeliest.

    The edge may be tissue, and so counts for less. But it is all that shows of a thin jaw or of an overexposed hook.
    """
    distances = np.abs(pixels - tip)
    near = mask_of(pixels[distances < distances.min(initial=np.inf) + params.reach_px], picture.lit.shape)
    inner = cv2.erode(near, None, iterations=params.inset_px)
    with_edge = cv2.bitwise_and(cv2.dilate(near, None), picture.lit)
    points, weights = weigh_points(picture.fine, with_edge, inner, complex(tip), params.edge_weight, params.focus_px)
    if len(points) < FEWEST_POINTS:
        return Patch(points, tip)
    # Evenly spaced in the running sum of the weights, so that no part takes all the points.
    shares = np.cumsum(weights)
    chosen = np.searchsorted(shares, (np.arange(params.points) + 0.5) / params.points * shares[-1])
    return Patch(points[np.unique(chosen)], tip)


@cache
def _offsets(reach: int) -> np.ndarray:
    """(n, 2) whole x and y within a disc, from its centre outwards."""
    steps = np.arange(-reach, reach + 1)
    grid = (steps + 1j * steps[:, None]).ravel()
    grid = grid[np.argsort(np.abs(grid), kind="stable")]
    return grid[np.abs(grid) <= reach + 0.5].view(float).reshape(-1, 2).astype(np.int64)


def align(
    before: WorkingFrame,
    after: WorkingFrame,
    patch: Patch,
    params: AlignParams,
    tissue: Similarity | None = None,
    others: Sequence[Cover] = (),
) -> Patch | None:
    """The patch as it lies in `after`, or None if it cannot be found there or has left the view.

    `tissue` is the tissue's motion between the two pictures. `others` are instruments that may lie over this one.
    """
    points = patch.points[is_set(before.lit, patch.points)]
    for other in others:
        free = points[~other.hides(points, CLEARANCE_PX)]
        points = free if len(free) >= 2 * FEWEST_POINTS else points
    if len(points) < FEWEST_POINTS:
        return None
    as_tissue = tissue.turn * points + tissue.shift if tissue else points[:0]
    every = max(1, len(points) // SEARCH_POINTS)
    scene = (before.coarse, after.coarse, after.lit, points[::every].copy(), as_tissue[::every].copy())
    fitting = (float(params.search_px), params.zoom_sd, params.turn_sd, params.outlier_factor, params.iterations)

    def fit(shift: complex) -> _Fit:
        stay = is_set(after.lit, points + shift)
        if stay.sum() < FEWEST_POINTS:
            return _Fit(1, shift, -np.inf)
        with_tissue = as_tissue[stay] if tissue else as_tissue
        return _Fit(*refine(before.fine, after.fine, points[stay], with_tissue, complex(patch.tip), shift, *fitting))

    best = fit(complex(patch.step))
    # The second, wider search is for a sudden start or stop.
    for guess, reach in ((complex(patch.step), params.search_px // 2), (0j, 3 * params.search_px // 2)):
        shift = search(*scene, guess, _offsets(reach))
        if abs(shift - best.step) > SEARCH_ERROR_PX:
            found = fit(shift)
            best = found if 1 - found.match < CLEARLY_LESS * (1 - best.match) else best
        if best.match > (1 + params.least_match) / 2 and patch.step:
            break
    turn, step, match = best
    if match < params.least_match or (shows(after.lit, patch.tip) and not shows(after.lit, patch.tip + step)):
        return None
    return Patch(patch.tip + step + turn * (patch.points - patch.tip), patch.tip + step, step, match)
