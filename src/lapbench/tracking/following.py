"""Follows instruments through every frame, forwards and backwards from the frames that the detector saw.

Lengths are in pixels at working size, and points are complex numbers x + iy.
"""

from array import array
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from lapbench.core.opencv import cv2
from lapbench.scene.camera import Cover, Similarity
from lapbench.scene.view import is_set
from lapbench.tracking.alignment import Patch, WorkingFrame, align, pick_patch
from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.sampling import mask_of
from lapbench.tracking.sightings import Sighting

UNKNOWN_STEP = complex(np.nan, np.nan)
# One instrument's axis turns by less than this between two sightings.
MOST_TURN_RAD = np.radians(40)
# Shares of a tracklet's points on a sighting: the least that counts, and that which makes them one instrument.
LEAST_OVERLAP = 0.3
SAME_OVERLAP = 0.7
LEAST_LIKENESS = 0.1


class _Moment(NamedTuple):
    time_s: float
    picture: WorkingFrame
    tissue: Similarity | None


@dataclass
class _Tracklet:
    """An instrument for as long as it is plainly the same one."""

    number: int
    sighting: Sighting
    """Its latest."""
    frame: int
    seen_s: float
    identity: int | None
    patch: Patch | None
    """None once it is lost."""
    steps: list[complex] = field(default_factory=list)
    """Into each frame since the sighting, for as long as it was followed."""

    @property
    def is_bar(self) -> bool:
        """Whether its outline is known in the latest frame."""
        return self.patch is not None and self.sighting.shape is not None

    @property
    def tip(self) -> complex:
        return self.sighting.anchor + sum(self.steps)


def _overlap(tracklet: _Tracklet, region: np.ndarray) -> float:
    """The share of a tracklet's points that lie in the uint8 mask `region`, or 0 if that is too little to count."""
    if tracklet.patch is None or not len(tracklet.patch.points):
        return 0.0
    share = float(is_set(region, tracklet.patch.points).mean())
    return share if share > LEAST_OVERLAP else 0.0


def _likeness(tracklet: _Tracklet, sighting: Sighting, overlap: float) -> float:
    """How surely a sighting is the tracklet's instrument. 0 means that it is not."""
    before = tracklet.sighting.cover
    after = sighting.cover
    apart = sighting.anchor - tracklet.tip
    if not (before.direction and after.direction):
        return overlap + 0.5 * max(0.0, 1 - abs(apart) / max(before.radius, after.radius))
    turn = abs(np.angle(after.direction / before.direction))
    if turn > MOST_TURN_RAD:
        return overlap / 2 if overlap > SAME_OVERLAP else 0.0  # The axis of a stub at the rim means little.
    # Along its own axis an instrument can be anywhere, but it stays on the line to its port.
    aside = abs((apart * np.conj(after.direction)).imag)
    return overlap + max(0.0, 1 - aside / (after.radius + 25)) * (1 - turn / MOST_TURN_RAD)


class Follower:
    """Is shown a recording's frames in order, some of them with sightings. Frames are numbered from 0 as they come."""

    def __init__(self, params: FollowParams) -> None:
        self._params = params
        self._recent: deque[_Moment] = deque()
        self._count = 0
        self._tracklets: list[_Tracklet] = []
        self._started = 0
        self._steps = array("d")

    @property
    def covers(self) -> list[Cover]:
        """What the instruments hide in the latest frame."""
        return [replace(tracklet.sighting.cover, centre=tracklet.tip) for tracklet in self._tracklets]

    def advance(self, picture: WorkingFrame, time_s: float, tissue: Similarity | None) -> None:
        """Takes the next frame, with the tissue's motion into it, and follows each instrument there."""
        if self._recent and time_s - self._recent[-1].time_s > self._params.max_step_s:
            self._recent.clear()
        bars = [(each, cover) for each, cover in zip(self._tracklets, self.covers, strict=True) if each.is_bar]
        for tracklet in self._tracklets:
            if tracklet.patch and self._recent:
                others = [cover for other, cover in bars if other is not tracklet]
                before = self._recent[-1].picture
                tracklet.patch = align(before, picture, tracklet.patch, self._params.align, tissue, others)
            else:
                tracklet.patch = None
            if tracklet.patch:
                tracklet.steps.append(tracklet.patch.step)
        self._recent.append(_Moment(time_s, picture, tissue))
        while time_s - self._recent[0].time_s > self._params.coast_s:
            self._recent.popleft()
        self._count += 1
        for tracklet in [each for each in self._tracklets if time_s - each.seen_s > self._params.coast_s]:
            self._end(tracklet)

    def _backwards(self, patch: Patch, since_s: float) -> list[complex]:
        """The steps that led up to the latest frame, in order of time, as far back as the patch is followed."""
        steps = []
        for later, earlier in pairwise(moment for moment in reversed(self._recent) if moment.time_s >= since_s):
            tissue = later.tissue.inverse() if later.tissue else None
            found = align(later.picture, earlier.picture, patch, self._params.align, tissue)
            if found is None:
                break
            steps.append(-found.step)
            patch = found
        return steps[::-1]

    def _strays(self, tracklet: _Tracklet, steps: Sequence[complex], sighting: Sighting) -> float:
        """How far these steps from the last sighting end from the new one, where 1 is too far to be believed.

        A mask's end comes and goes along the axis as tissue hides the jaws, so only the way across it counts.
        """
        miss = sighting.anchor - tracklet.sighting.anchor - sum(steps)
        if sighting.cover.direction and tracklet.sighting.cover.direction:
            return abs((miss * np.conj(sighting.cover.direction)).imag) / (
                self._params.stray_px + sighting.cover.radius / 2
            )
        return abs(miss) / (self._params.stray_px + max(sighting.cover.radius, tracklet.sighting.cover.radius))

    def _steps_between(self, tracklet: _Tracklet, sighting: Sighting, patch: Patch, count: int) -> list[complex]:
        """The `count` steps between two sightings. The way back is tried where the way forwards failed."""
        forwards = tracklet.steps
        if len(forwards) == count and self._strays(tracklet, forwards, sighting) < 1:
            return forwards
        backwards = self._backwards(patch, tracklet.seen_s)
        if len(backwards) == count and self._strays(tracklet, backwards, sighting) < 1:
            return backwards
        if len(forwards) == len(backwards) == count:
            # Two ways that agree outweigh the sightings.
            agree = abs(sum(forwards) - sum(backwards)) < self._params.stray_px
            return list(np.add(forwards, backwards) / 2) if agree else [UNKNOWN_STEP] * count
        forwards = forwards if len(forwards) < count else []
        backwards = backwards if len(backwards) < count else []
        joined = (forwards + [UNKNOWN_STEP] * count)[:count]
        return joined[: count - len(backwards)] + backwards

    def _write(self, number: int, first: int, steps: Sequence[complex]) -> None:
        for frame, step in enumerate(steps, first):
            self._steps.extend((number, frame, step.real, step.imag))

    def _end(self, tracklet: _Tracklet) -> None:
        self._write(tracklet.number, tracklet.frame + 1, tracklet.steps)
        self._tracklets = [other for other in self._tracklets if other is not tracklet]

    def _match(self, sightings: Sequence[Sighting], identities: Sequence[int] | None) -> dict[int, _Tracklet]:
        """The tracklet that each sighting goes on with, by the sighting's position."""
        if identities is not None:
            by_identity = {tracklet.identity: tracklet for tracklet in self._tracklets}
            return {at: by_identity[identity] for at, identity in enumerate(identities) if identity in by_identity}
        if not self._tracklets or not sightings:
            return {}
        time_s, picture, _ = self._recent[-1]
        regions = [cv2.dilate(mask_of(each.pixels, picture.lit.shape), None, iterations=4) for each in sightings]
        overlaps = np.array([[_overlap(tracklet, region) for tracklet in self._tracklets] for region in regions])
        likeness = np.zeros_like(overlaps)
        for (at, other), overlap in np.ndenumerate(overlaps):
            tracklet = self._tracklets[other]
            likeness[at, other] = _likeness(tracklet, sightings[at], overlap) / (1 + time_s - tracklet.seen_s)
        pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
        matched = {int(at): self._tracklets[other] for at, other in pairs if likeness[at, other] > LEAST_LIKENESS}
        going_on = {tracklet.number for tracklet in matched.values()}
        for tracklet, overlap in zip(self._tracklets, overlaps.max(0), strict=True):
            if overlap > SAME_OVERLAP and tracklet.number not in going_on:  # It would follow an instrument twice.
                self._end(tracklet)
        return matched

    def sight(self, sightings: Sequence[Sighting], lead_s: float, identities: Sequence[int] | None = None) -> list[int]:
        """Takes the instruments in the latest frame, and returns each one's tracklet.

        A new one is followed back for `lead_s`. With `identities`, those say which instrument each sighting is.
        """
        time_s, picture, _ = self._recent[-1]
        frame = self._count - 1
        matched = self._match(sightings, identities)
        numbers = []
        for at, sighting in enumerate(sightings):
            patch = pick_patch(picture, sighting.pixels, sighting.anchor, self._params.align)
            before = matched.get(at)
            if before is None:
                self._started += 1
                number = self._started
                steps = self._backwards(patch, time_s - lead_s)
            else:
                number = before.number
                steps = self._steps_between(before, sighting, patch, frame - before.frame)
                self._tracklets = [other for other in self._tracklets if other is not before]
            self._write(number, frame + 1 - len(steps), steps)
            patch = replace(patch, step=complex(np.nan_to_num(steps[-1])) if steps else 0j)
            identity = None if identities is None else identities[at]
            self._tracklets.append(_Tracklet(number, sighting, frame, time_s, identity, patch))
            numbers.append(number)
        return numbers

    def finish(self) -> pd.DataFrame:
        """`tracklet`, the frame's `number`, and the complex `step` into that frame, which is NaN if it is not known."""
        for tracklet in list(self._tracklets):
            self._end(tracklet)
        rows = np.reshape(self._steps, (-1, 4))
        steps = np.ascontiguousarray(rows[:, 2:]).view(complex)[:, 0]
        return pd.DataFrame({"tracklet": rows[:, 0].astype(int), "number": rows[:, 1].astype(int), "step": steps})
