"""The shaft behind a tool's box: a grey bar with two straight edges that runs from the box out of the view."""

from dataclasses import dataclass

import numpy as np

from lapbench.core.opencv import cv2

ANGLES = np.linspace(0, 2 * np.pi, 36, endpoint=False)
# The strip behind a box is sampled at these shares of its length, and these offsets in units of the box's size.
ALONG, ACROSS = np.linspace(0.05, 1.0, 9), np.linspace(-0.6, 0.6, 21)
# The least and the most of a strip that is used, in units of the box's size.
SHORTEST, LONGEST = 0.25, 2.0
OUTWARDS, ELONGATED = 3.0, 1.5
# Edges fainter than this, in grey levels, are not a shaft's.
FAINT, UNSEEN = 6.0, 12.0
# The edges may depart from straight lines by this share of the width, and their middle may miss the box's centre by
# this share of the strip's half width. A bar that misses it by more is another tool's.
STRAIGHT, OFF_CENTRE = 0.05, 0.4


def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The picture at (..., 2) points, where pixel (0, 0) spans 0 to 1."""
    flat = (points.reshape(-1, points.shape[-2], 2) - 0.5).astype(np.float32)
    return cv2.remap(image, flat, None, cv2.INTER_LINEAR).reshape(*points.shape[:-1], -1)


def _axes(angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos, sin], -1), np.stack([-sin, cos], -1)


def _to_edge(box: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The distance from the box's centre to its edge in each direction."""
    return ((box[2:] - box[:2]) / 2 / (np.abs(along) + 1e-9)).min(-1)


def _bars(profiles: np.ndarray, reach: int = 1) -> np.ndarray:
    """(n, across, 3) colours to (n, left edge, right edge): how much like a shaft the part between two edges is."""
    steps, half = np.zeros_like(profiles), profiles.shape[1] // 2
    steps[:, reach:-reach] = profiles[:, 2 * reach :] - profiles[:, : -2 * reach]
    opposed = -steps[:, :half] @ steps[:, half + 1 :].transpose(0, 2, 1) / 3
    brightest = profiles.max(-1)
    tint = ((brightest - profiles.min(-1)) / (brightest + 20)).cumsum(1)
    left, right = np.arange(half)[:, None], np.arange(half + 1, profiles.shape[1])
    inside = (tint[:, right - 1][:, None] - tint[:, :half, None]) / (right - 1 - left)
    return np.sqrt(opposed.clip(0)) * (1 - 2 * inside).clip(0) * (right - left >= half // 3)


def _rays(mask: np.ndarray, box: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For (n, 2) directions: the (n, ALONG) distances from the box's centre, between its edge and the view's, the
    points there, and whether that is long enough to judge by.
    """
    size, centre, start = np.sqrt((box[2:] - box[:2]).prod()), (box[:2] + box[2:]) / 2, _to_edge(box, along)[:, None]
    probes = centre + (start + size * np.linspace(0, LONGEST, 21))[..., None] * along[:, None]
    length = (np.logical_and.accumulate(_sample(mask, probes)[..., 0] > 127, axis=1).sum(1) - 1) * LONGEST / 20
    distances = start + size * length[:, None] * ALONG
    return distances, centre + distances[..., None] * along[:, None], length >= SHORTEST


def from_geometry(boxes: np.ndarray, size: np.ndarray) -> np.ndarray:
    """(n, ANGLES) weights for (n, 4) boxes: a shaft more likely leaves by the nearer side, and along its box."""
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    outwards = (boxes[:, :2] + boxes[:, 2:] - size) / np.hypot(*size) @ _axes(ANGLES)[0].T
    return np.exp(OUTWARDS * outwards + ELONGATED * np.outer((width - height) / (width + height), np.cos(2 * ANGLES)))


def from_picture(image: np.ndarray, mask: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Weights for `ANGLES`. A shaft shows in each third of the way to the border; other bars end sooner.

    Where no bar shows inside the view, the shaft is likely where it cannot be seen.
    """
    along, across = _axes(ANGLES)
    _, rays, seen = _rays(mask, box, along)
    offsets = np.sqrt((box[2:] - box[:2]).prod()) * ACROSS[:, None] * across[seen, None, None]
    strengths = np.full(len(ANGLES), UNSEEN)
    if seen.any():
        thirds = _sample(image, rays[seen, :, None] + offsets).reshape(-1, 3, len(ACROSS), 3).mean(1, dtype=np.float32)
        strengths[seen] = _bars(thirds).max((1, 2)).reshape(-1, 3).min(1)
    return 1 + (strengths / FAINT) ** 3


@dataclass(frozen=True)
class Shaft:
    angle: float
    """From the tip towards the port, in radians, clockwise from the right."""
    width: float
    """In pixels, where its edges would reach the tip; NaN if too little of it shows."""


def tip_offsets(boxes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """From the centres of (n, 4) boxes to where the shafts' lines leave them on the far side."""
    along = _axes(angles)[0]
    return -along * ((boxes[:, 2:] - boxes[:, :2]) / 2 / (np.abs(along) + 1e-9)).min(-1, keepdims=True)


def _edge(steps: np.ndarray, at: int, reach: int) -> np.ndarray:
    """In each row of a strip's (rows, across, 3) colour steps, where the edge near column `at` lies."""
    first = max(at - reach, 0)
    match = (steps[:, first : at + reach + 1] @ steps[:, max(at - 2, 0) : at + 3].mean((0, 1))).clip(0)
    weights = (match - 0.5 * match.max(1, keepdims=True)).clip(0) + 1e-9
    return first + weights @ np.arange(match.shape[1]) / weights.sum(1)


def find_shaft(image: np.ndarray, mask: np.ndarray, box: np.ndarray) -> Shaft | None:
    """The shaft, if two straight edges show in the likeliest direction."""
    weights = from_picture(image, mask, box) * from_geometry(box[None], np.array(image.shape[1::-1]))[0]
    along, across = _axes(angle := ANGLES[[weights.argmax()]])
    (distances,), (ray,), (seen,) = _rays(mask, box, along)
    offsets = np.sqrt((box[2:] - box[:2]).prod()) * np.linspace(ACROSS[0], ACROSS[-1], 61)
    strip = _sample(image, ray[:, None] + offsets[:, None] * across).astype(np.float32)
    bars = _bars(strip.mean(0)[None], 3)[0]
    if not seen or bars.max() < FAINT:
        return None
    left, right = np.unravel_index(bars.argmax(), bars.shape)
    steps = np.gradient(strip, axis=1)
    edges = np.stack([_edge(steps, int(at), 6) for at in (left, right + len(offsets) // 2 + 1)], 1)
    edges, design = np.interp(edges, np.arange(len(offsets)), offsets), np.vander(distances, 2, increasing=True)
    lines, width = np.linalg.lstsq(design, edges)[0], np.ptp(edges.mean(0))
    if (edges - design @ lines).std(0).max() > STRAIGHT * width or abs(lines[0].mean()) > OFF_CENTRE * offsets[-1]:
        return None
    # A shaft widens towards its port, which is nearer the camera. Only a long stretch of it shows by how much.
    at_tip = np.diff(np.array([1, -_to_edge(box, along)[0]]) @ lines)[0]
    long_enough = np.ptp(distances) > 1.5 * width and 0.4 < at_tip / width < 1.2
    return Shaft(float(angle[0] + np.arctan(lines[1].mean())), float(at_tip) if long_enough else np.nan)
