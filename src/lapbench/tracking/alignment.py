"""Finds an instrument's pixels again in the next frame. Points are complex numbers x + iy, at working size.

A smooth shaft has no corners for a point tracker to hold, and a window on a thin jaw is mostly tissue. So all of the
instrument's edges are aligned at once, as one rigid piece that may turn and change its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.scene.camera import Cover, Similarity
from lapbench.scene.view import is_set
from lapbench.tracking.follow_settings import AlignParams
from lapbench.tracking.sampling import mask_of, points_of, sample

FEWEST_POINTS = 16
SEARCH_POINTS = 48
# Points this near another instrument are not used.
CLEARANCE_PX = 3
# In grey levels: the most that one point adds to the cost of a shift, and what it adds if it is taken for tissue.
MOST_DIFFERENCE = 60
TISSUE_PRICE = 12
# The alignment ends once a round moves the tip by less.
SETTLED_PX = 0.03
# A point, then its neighbours to the right, left, below and above.
STENCIL = np.array([0, 1, -1, 1j, -1j], np.complex64)[:, None]
# Neighbouring points share their errors, so about this many count as one observation against the priors.
ALIKE_POINTS = 20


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
        return cv2.pyrDown(self.image)


@dataclass(frozen=True)
class Patch:
    """Points on one instrument, and where it is."""

    points: np.ndarray
    tip: complex
    step: complex = 0
    """The tip's last step, which is the guess for its next."""


def pick_patch(picture: WorkingFrame, pixels: np.ndarray, tip: complex, params: AlignParams) -> Patch:
    """The points near the tip, among an instrument's (n,) pixels, that have the most contrast."""
    distances = np.abs(pixels - tip)
    near = mask_of(pixels[distances < distances.min(initial=np.inf) + params.reach_px], picture.lit.shape)
    inner = cv2.erode(near, None, iterations=params.inset_px)
    thin_parts = cv2.subtract(near, cv2.dilate(inner, None, iterations=params.inset_px + 1))
    points = points_of(cv2.bitwise_and(cv2.bitwise_or(inner, thin_parts), picture.lit))
    points = points[(points.real + points.imag) % 2 == 0][:30_000]
    if len(points) < FEWEST_POINTS:
        return Patch(points, tip)
    around = sample(picture.fine, points + STENCIL[1:]).astype(np.float32)
    slopes = np.hypot(around[0] - around[1], around[2] - around[3]).sum(1)
    # Evenly spaced in the running sum of the slopes: steep places are likelier, and no part takes all the points.
    shares = np.cumsum(slopes + 1e-3)
    chosen = np.searchsorted(shares, (np.arange(params.points) + 0.5) / params.points * shares[-1])
    return Patch(points[np.unique(chosen)], tip)


@cache
def _grid(reach: int) -> np.ndarray:
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    return (steps + 1j * steps[:, None]).ravel()


def _search(
    before: WorkingFrame,
    after: WorkingFrame,
    points: np.ndarray,
    guess: complex,
    offsets: np.ndarray,
    tissue: Similarity | None,
) -> complex:
    """The shift with the least difference in colour. It is `guess` plus one of `offsets`, which are at half size.

    A point that the tissue's motion explains may be tissue, and so cannot count for much against any shift.
    """
    points = points[:: max(1, len(points) // SEARCH_POINTS)]
    template = sample(before.coarse, points[None] / 2).reshape(1, -1)
    limits = np.full_like(template, MOST_DIFFERENCE)
    if tissue is not None:
        as_tissue = sample(after.coarse, (tissue.turn * points[None] + tissue.shift) / 2).reshape(1, -1)
        limits = np.minimum(cv2.absdiff(as_tissue, template), MOST_DIFFERENCE) + TISSUE_PRICE
    tried = sample(after.coarse, (offsets + np.complex64(guess / 2))[:, None] + points / 2).reshape(len(offsets), -1)
    differences = np.minimum(cv2.absdiff(tried, cv2.repeat(template, len(offsets), 1)), limits)
    costs = cv2.reduce(differences, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
    # Along a plain shaft many shifts fit alike, and the nearest to the guess is the likeliest.
    return guess + 2 * complex(offsets[(costs * (1 + 0.01 * np.abs(offsets))).argmin()])


def _refine(
    before: WorkingFrame,
    after: WorkingFrame,
    points: np.ndarray,
    tip: complex,
    shift: complex,
    tissue: Similarity | None,
    params: AlignParams,
) -> tuple[complex, complex, float]:
    """Robust Gauss-Newton. Returns the turn about the tip, the tip's step, and the share of contrast that matches.

    No mask is exact, and tissue among the points would hold the instrument back. So a point counts for less, the better
    the tissue's own motion explains it.
    """
    offsets = points - np.complex64(tip)
    old = sample(before.fine, points + STENCIL).astype(np.float32)
    new = sample(after.fine, points + np.complex64(shift) + STENCIL).astype(np.float32)
    both = old + new
    slopes = (both[1] - both[2] + 1j * (both[3] - both[4])) / 4  # (points, colours)
    turned = slopes * np.conj(offsets)[:, None]
    # The unknowns: the step, the change of size and of angle, and the change of brightness.
    jacobian = np.stack([slopes.real, slopes.imag, turned.real, turned.imag, -both[0] / 2]).reshape(5, -1)
    precisions = np.array([params.search_px, params.search_px, params.turn_sd, params.turn_sd, 0.05]) ** -2.0
    found = np.zeros(5)
    seen = new[0]
    as_tissue = np.inf
    if tissue is not None:
        as_tissue = np.square(sample(after.fine, (tissue.turn * points + tissue.shift)[None])[0] - old[0]).sum(1)
    for _ in range(params.iterations):
        residuals = seen - old[0] * np.float32(1 + found[4])
        squares = np.einsum("pc,pc->p", residuals, residuals)
        spread = np.partition(squares, len(squares) // 2)[len(squares) // 2] + 3
        is_instrument = 1 / (1 + ((squares + 3 * spread) / (as_tissue + 3 * spread)) ** 4)
        weighted = jacobian * np.repeat(is_instrument / (1 + squares / (params.outlier_factor * spread)), 3)
        prior = precisions * spread * ALIKE_POINTS / 3
        normal = weighted @ jacobian.T + np.diag(prior)
        change = cv2.solve(normal, weighted @ residuals.ravel() + prior * found, flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
        found -= change
        turn = complex(1 + found[2], found[3])
        step = shift + complex(found[0], found[1])
        seen = sample(after.fine, (tip + step + turn * offsets)[None])[0].astype(np.float32)
        if abs(complex(change[0], change[1])) < SETTLED_PX:
            break
    misfit = np.abs(seen - old[0] * np.float32(1 + found[4])).mean()
    contrast = np.abs(old[0] - old[0].mean(0)).mean()
    return turn, step, float(1 - misfit / (contrast + 2))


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
    points = patch.points[is_set(before.lit, patch.points) & is_set(after.lit, patch.points + patch.step)]
    for other in others:
        free = points[~other.hides(points, CLEARANCE_PX)]
        points = free if len(free) >= 2 * FEWEST_POINTS else points
    if len(points) < FEWEST_POINTS:
        return None
    best = None
    for spacing, guess in ((1, patch.step), (3, 0j)):  # The wide search is for a sudden start or stop.
        shift = _search(before, after, points, guess, spacing * _grid(params.search_px // 2), tissue)
        if spacing > 1:
            shift = _search(before, after, points, shift, _grid(2), tissue)
        result = _refine(before, after, points, patch.tip, shift, tissue, params)
        if best is None or result[2] > best[2] + 0.05:
            best = result
        if best[2] > (1 + params.least_match) / 2 and patch.step:
            break
    assert best is not None
    turn, step, match = best
    was_in_view, is_in_view = is_set(after.lit, patch.tip + np.array([0, step]))
    if match < params.least_match or (was_in_view and not is_in_view):
        return None
    moved = patch.tip + step + turn * (patch.points - patch.tip)
    return Patch(moved.astype(np.complex64), patch.tip + step, step)
