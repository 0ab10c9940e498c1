"""Reads single instruments from a mask of all of them: each one's tip, axis and shaft width.

An instrument is a straight bar that comes in over the rim of the view. So a region with two entries is two instruments
that touch or cross. Points are complex numbers x + iy, in pixels at working size.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.scene.view import is_set
from lapbench.tracking.follow_settings import ShaftParams
from lapbench.tracking.sampling import points_of, sample

RAYS = np.exp(2j * np.pi * np.arange(72) / 72)
# Distances in pixels, along a ray and across a shaft.
ALONG = np.arange(0, 400, 3.0)
ACROSS = np.arange(0, 64, 1.0)
# Two rays are one line from both ends if the cosine between them is below this.
OPPOSED = -0.9
# Seen from close by, the working end is foreshortened. It is taken to be at most this share of the bar in view.
MOST_HEAD = 0.55
# A further ray in one region must be this long, and lie in the bar of another for less than this share of its way.
SHORTEST_PX = 24
MOST_SHARED = 0.6
# An end that lies a tenth of the view further out says as much for the port as one that is twice as wide.
OUTWARDS_WEIGHT = 7


@dataclass(frozen=True)
class Shape:
    """One instrument in one frame."""

    pixels: np.ndarray
    """(n,) points that belong to it and to no other."""
    tip: complex
    direction: complex
    """Of length 1, from the tip towards the port."""
    radius: float
    """Half of its greatest width."""
    shaft_px: float
    """The width that its shaft would have at the tip; NaN if too little of the shaft shows."""
    enters: bool
    """Whether it reaches the rim of the view."""


@dataclass(frozen=True)
class _Ray:
    """A bar's middle line, from its entry inwards."""

    start: complex
    heading: complex
    depths: np.ndarray
    """The distance to the region's edge at each of `ALONG`, for as long as the ray stays in the region."""

    @property
    def length(self) -> float:
        return float(ALONG[len(self.depths) - 1])

    def place(self, points: np.ndarray) -> np.ndarray:
        """Distance along the ray, plus i times distance across it."""
        return (points - self.start) * np.conj(self.heading)

    def apart(self, points: np.ndarray) -> np.ndarray:
        """Each point's distance from the ray, where 1 is about the bar's edge."""
        place = self.place(points)
        radii = np.maximum.accumulate(self.depths[::-1])[::-1]
        radius = np.interp(place.real, ALONG[: len(radii)], np.minimum(radii, np.quantile(self.depths, 0.8)))
        return np.abs(place - place.real.clip(-np.inf, self.length)) / (1.2 * radius + 3)


def _cast(depth: np.ndarray, start: complex) -> _Ray:
    """The ray from `start` that stays deepest in the region for longest."""
    depths = sample(depth, start + RAYS[:, None] * ALONG)
    inside = np.logical_and.accumulate((depths > 0.5) | (ALONG < 6), axis=1)
    best = int((depths * inside).sum(1).argmax())
    return _Ray(start, complex(RAYS[best]), depths[best, inside[best]])


def _part_opposed(rays: list[_Ray], params: ShaftParams) -> list[_Ray]:
    """Two rays on one line are two instruments tip to tip if there is a waist between them. If not, they are one."""
    rays = sorted(rays, key=lambda ray: -ray.length)
    parted: list[_Ray | None] = list(rays)
    for first, second in combinations(range(len(rays)), 2):
        one = rays[first]
        other = rays[second]
        span = abs(one.start - other.start)
        if (one.heading * np.conj(other.heading)).real > OPPOSED or one.length + other.length < 1.2 * span:
            continue
        depths = one.depths
        bulges = np.minimum(np.maximum.accumulate(depths), np.maximum.accumulate(depths[::-1])[::-1])
        waist = int((depths / (bulges + 1e-6) + (bulges < 3)).argmin())
        if depths[waist] < params.waist * bulges[waist]:
            parted[first] = replace(one, depths=depths[: waist + 1])
            parted[second] = replace(other, depths=other.depths[: max(2, np.searchsorted(ALONG, span - ALONG[waist]))])
        else:
            parted[second] = None
    return [ray for ray in parted if ray is not None]


def _distinct(rays: list[_Ray]) -> list[_Ray]:
    """A bar that lies along the rim touches it in several places. Of rays that share most of their way, one stays."""
    kept: list[_Ray] = []
    for ray in sorted(rays, key=lambda ray: -ray.depths.sum()):
        spine = ray.start + ray.heading * ALONG[: len(ray.depths)]
        if all((other.apart(spine) < 1.3).mean() < MOST_SHARED for other in kept):
            kept.append(ray)
    return kept


def _from_its_port(ray: _Ray, depth: np.ndarray, inner: np.ndarray) -> _Ray:
    """A bar that lies along the rim, or ends at it, does not show by its entry which end is its tip.

    The tip is the narrower end, and the one nearer the middle of the view.
    """
    behind = np.logical_and.accumulate(sample(depth, ray.start - ray.heading * ALONG[None])[0] > 0.5).sum()
    if behind > 3:
        ray = _cast(depth, ray.start - ray.heading * ALONG[behind - 2])
    end = ray.start + ray.heading * ray.length
    if is_set(inner, end + ray.heading * np.array([0, 6])).all():
        return ray
    left, top, width, height = cv2.boundingRect(inner)
    middle = complex(left + width / 2, top + height / 2)
    half = max(1, len(ray.depths) // 2)
    widening = np.log((ray.depths[-half:].mean() + 1) / (ray.depths[:half].mean() + 1))
    outwards = (abs(end - middle) - abs(ray.start - middle)) / width
    return _cast(depth, end) if widening + OUTWARDS_WEIGHT * outwards > 0 else ray


def _loose_end(pixels: np.ndarray, inner: np.ndarray) -> complex:
    """For a region that does not reach the rim: the end of its long axis from which the rim is nearer."""
    centre = pixels.mean()
    axis = np.exp(0.5j * np.angle(((pixels - centre) ** 2).sum()))
    along = ((pixels - centre) * np.conj(axis)).real
    ends = [pixels[along > along.max() - 6].mean(), pixels[along < along.min() + 6].mean()]
    ways = [is_set(inner, end + sign * axis * ALONG).sum() for end, sign in zip(ends, (1, -1), strict=True)]
    return complex(ends[int(np.argmin(ways))])


def _edges(logits: np.ndarray, lit: np.ndarray, ray: _Ray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along a ray, where both of the bar's edges show: the distance, the bar's middle across the ray, and its width."""
    distances = ALONG[: len(ray.depths)]
    spine = ray.start + ray.heading * distances
    reaches = []
    shows = np.ones(len(spine), bool)
    for side in (1j * ray.heading, -1j * ray.heading):
        profile = sample(logits, spine[:, None] + side * ACROSS)
        beyond = (profile <= 0).argmax(1)
        last, first = profile[np.arange(len(spine)), [beyond - 1, beyond]]
        reach = beyond - 1 + last / np.maximum(last - first, 1e-6)
        shows &= (beyond > 0) & is_set(lit, spine + side * (beyond + 2))
        reaches.append(reach)
    return distances[shows], (reaches[0] - reaches[1])[shows] / 2, (reaches[0] + reaches[1])[shows]


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Intercept and slope, by medians, which a bulge does not move."""
    half = (len(x) + 1) // 2
    slope = float(np.median((y[half:] - y[:-half]) / (x[half:] - x[:-half])))
    return float(np.median(y - slope * x)), slope


def _shaft_width(behind_tip: np.ndarray, widths: np.ndarray, params: ShaftParams) -> float:
    """A shaft widens towards its port, which is nearer the camera. Its straight edges are carried on to the tip."""
    usual = np.median(widths[: len(widths) // 2 + 1])
    on_shaft = behind_tip > min(params.head_widths * usual, MOST_HEAD * behind_tip.max())
    if on_shaft.sum() < 4 or np.ptp(behind_tip[on_shaft]) < params.least_shaft_widths * usual:
        return np.nan
    at_tip, _ = _line(behind_tip[on_shaft], widths[on_shaft])
    on_average = float(np.median(widths[on_shaft]))
    return min(at_tip, 1.1 * on_average) if params.least_taper < at_tip / on_average < 1.4 else np.nan


def _shape(
    ray: _Ray, pixels: np.ndarray, logits: np.ndarray, lit: np.ndarray, enters: bool, params: ShaftParams
) -> Shape:
    distances, middles, widths = _edges(logits, lit, ray)
    heading = ray.heading
    if len(distances) >= 6:
        heading *= np.exp(1j * np.arctan(np.clip(_line(distances, middles)[1], -0.4, 0.4)))
    along = ((pixels - ray.start) * np.conj(heading)).real
    end = pixels[along > along.max() - 4].mean()
    # Where the ray runs on through another instrument, the tip is somewhere in that.
    reach = along.max() + max(0, ray.length - along.max()) / 2
    tip = end + heading * (reach + 0.5 - ((end - ray.start) * np.conj(heading)).real)
    shaft_px = np.nan
    if len(distances) >= 6:
        shaft_px = _shaft_width(ray.place(tip).real - distances, widths, params)
    return Shape(pixels, complex(tip), complex(-heading), float(ray.depths.max()), shaft_px, enters)


def _entries(region: np.ndarray, inner: np.ndarray) -> list[complex]:
    """The middle of each place at which a region reaches the rim."""
    contours, _ = cv2.findContours(cv2.subtract(region, inner), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return [complex(*contour[:, 0].mean(0)) for contour in contours if len(contour) >= 8]


def _share_out(pixels: np.ndarray, rays: list[_Ray], params: ShaftParams) -> list[tuple[_Ray, np.ndarray]]:
    """The rays that are instruments, each with the pixels that are its alone."""
    if len(rays) > 1:
        apart = np.array([ray.apart(pixels) for ray in rays])
        nearest = np.where((apart < 1).sum(0) > 1, -1, apart.argmin(0))
        parts = [(ray, pixels[nearest == at]) for at, ray in enumerate(rays)]
        parts = [part for part in parts if len(part[1]) >= params.least_area_px]
        if len(parts) > 1:
            return parts
    return [(max(rays, key=lambda ray: ray.depths.sum()), pixels)]


def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


def find_shapes(logits: np.ndarray, lit: np.ndarray, inner: np.ndarray, params: ShaftParams) -> list[Shape]:
    """The instruments in (height, width) float32 logits, largest first.

    `lit` is 255 in the view, and `inner` in the view less its rim.
    """
    mask = cv2.bitwise_and(cv2.compare(logits, 0.0, cv2.CMP_GT), lit)
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _disc(params.gap_px // 2))
    contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    contours = [contour for contour in contours if cv2.contourArea(contour) >= params.least_area_px]
    filled = cv2.drawContours(np.zeros_like(mask), contours, -1, 255, cv2.FILLED)
    depth = cv2.distanceTransform(filled, cv2.DIST_L2, 3)
    shapes = []
    for contour in contours:
        region = cv2.drawContours(np.zeros_like(mask), [contour], -1, 255, cv2.FILLED)
        pixels = points_of(cv2.bitwise_and(region, mask))
        entries = _entries(region, inner)
        rays = [_cast(depth, start) for start in entries or [_loose_end(pixels, inner)]]
        longest = max(ray.length for ray in rays)
        rays = _distinct(_part_opposed([ray for ray in rays if ray.length >= min(longest, SHORTEST_PX)], params))
        parts = _share_out(pixels, rays, params)
        if len(parts) == 1 and entries:
            parts = [(_from_its_port(parts[0][0], depth, inner), pixels)]
        shapes += [_shape(ray, part, logits, lit, bool(entries), params) for ray, part in parts]
    return sorted(shapes, key=lambda shape: -len(shape.pixels))
