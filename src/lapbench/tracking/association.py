"""Says which of the instruments that are being followed each new sighting shows.

Lengths are in pixels at working size, and points are complex numbers x + iy.
"""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from lapbench.core.opencv import cv2
from lapbench.scene.camera import Cover
from lapbench.scene.view import is_set
from lapbench.tracking.alignment import Patch
from lapbench.tracking.joining import Step
from lapbench.tracking.sampling import mask_of
from lapbench.tracking.sightings import Sighting

# One instrument's axis turns by less than this between two sightings.
MOST_TURN_RAD = np.radians(40)
# Shares of a tracklet's points on a sighting: the least that counts, and that which makes them one instrument.
LEAST_OVERLAP = 0.3
SAME_OVERLAP = 0.7
LEAST_LIKENESS = 0.1
# After so many sightings with one axis, a mask that turns the instrument round is taken to be misread.
STEADY_SIGHTINGS = 3


@dataclass
class Tracklet:
    """An instrument for as long as it is plainly the same one."""

    number: int
    sighting: Sighting
    """Its latest."""
    frame: int
    seen_s: float
    identity: int | None
    patch: Patch | None
    """None once it is lost."""
    tip: complex
    steady: int
    """In how many sightings in a row its axis has lain the same way."""
    steps: list[Step] = field(default_factory=list)
    """Into each frame since the sighting, for as long as it was followed."""

    @property
    def cover(self) -> Cover:
        """What it hides in the latest frame."""
        return Cover(self.tip, self.sighting.cover.radius, self.sighting.cover.direction)

    def turn_to(self, sighting: Sighting) -> float:
        """The angle in radians between its axis and a sighting's; 0 if either has none."""
        return abs(cmath.phase(sighting.cover.direction * self.sighting.cover.direction.conjugate() or 1))

    def steady_with(self, sighting: Sighting) -> int:
        """Its `steady` once it has taken this sighting."""
        return self.steady + 1 if self.turn_to(sighting) <= MOST_TURN_RAD else 1


@dataclass(frozen=True)
class Association:
    """Sightings go by their positions. One that is neither continued nor misread is a new instrument."""

    continued: dict[int, Tracklet]
    misread: set[int] = field(default_factory=set)
    """Two instruments that touch can be read as one, and one along the rim from its wrong end."""
    doubled: list[Tracklet] = field(default_factory=list)
    """These lie on a sighting that is not theirs, and would follow its instrument twice."""


def _overlap(tracklet: Tracklet, region: np.ndarray) -> float:
    """The share of a tracklet's points that lie in the uint8 mask `region`, or 0 if that is too little to count."""
    if tracklet.patch is None or not len(tracklet.patch.points):
        return 0.0
    share = float(is_set(region, tracklet.patch.points).mean())
    return share if share > LEAST_OVERLAP else 0.0


def _likeness(tracklet: Tracklet, sighting: Sighting, overlap: float) -> float:
    """How surely a sighting is the tracklet's instrument. 0 means that it is not."""
    before = tracklet.sighting.cover
    after = sighting.cover
    apart = sighting.anchor - tracklet.tip
    if not (before.direction and after.direction):
        return overlap + 0.5 * max(0.0, 1 - abs(apart) / max(before.radius, after.radius))
    turn = tracklet.turn_to(sighting)
    if turn > MOST_TURN_RAD:  # The axis of a stub at the rim means little.
        return overlap / 2 if overlap > SAME_OVERLAP and tracklet.steady < STEADY_SIGHTINGS else 0.0
    # Along its own axis an instrument can be anywhere, but it stays on the line to its port.
    aside = abs((apart * np.conj(after.direction)).imag)
    return overlap + max(0.0, 1 - aside / (after.radius + 25)) * (1 - turn / MOST_TURN_RAD)


def by_identity(tracklets: Sequence[Tracklet], identities: Sequence[int]) -> Association:
    """For sightings whose identities are given."""
    known = {tracklet.identity: tracklet for tracklet in tracklets}
    return Association({at: known[identity] for at, identity in enumerate(identities) if identity in known})


def by_likeness(
    tracklets: Sequence[Tracklet], sightings: Sequence[Sighting], time_s: float, shape: tuple[int, ...]
) -> Association:
    """For the sightings of one frame, whose height and width are `shape`."""
    if not tracklets or not sightings:
        return Association({})
    regions = [cv2.dilate(mask_of(each.pixels, shape), None, iterations=4) for each in sightings]
    overlaps = np.array([[_overlap(tracklet, region) for tracklet in tracklets] for region in regions])
    likeness = np.zeros_like(overlaps)
    for (at, other), overlap in np.ndenumerate(overlaps):
        tracklet = tracklets[other]
        likeness[at, other] = _likeness(tracklet, sightings[at], overlap) / (1 + time_s - tracklet.seen_s)
    pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
    found = Association({int(at): tracklets[other] for at, other in pairs if likeness[at, other] > LEAST_LIKENESS})
    going_on = {tracklet.number for tracklet in found.continued.values()}
    for tracklet, overlap in zip(tracklets, overlaps.T, strict=True):
        at = int(overlap.argmax())
        if overlap[at] <= SAME_OVERLAP or tracklet.number in going_on:
            continue
        if tracklet.steady < STEADY_SIGHTINGS or tracklet.turn_to(sightings[at]) <= MOST_TURN_RAD:
            found.doubled.append(tracklet)
        elif at not in found.continued:
            found.misread.add(at)
    return found
