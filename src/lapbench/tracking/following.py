"""Follows instruments through every frame, forwards and backwards from the frames that the detector saw.

Lengths are in pixels at working size, and points are complex numbers x + iy.
"""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from lapbench.scene.camera import Cover, Similarity
from lapbench.tracking.alignment import Patch, WorkingFrame, align, pick_patch
from lapbench.tracking.association import Tracklet, by_identity, by_likeness
from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.joining import UNKNOWN, Step, joined
from lapbench.tracking.sightings import Sighting
from lapbench.tracking.tails import believed_tail


class _Moment(NamedTuple):
    time_s: float
    picture: WorkingFrame
    tissue: Similarity | None
    bars: dict[int, Cover]
    """By tracklet, the instruments whose outline is known in this frame."""


def _step_of(patch: Patch, tissue: Similarity | None) -> Step:
    before = patch.tip - patch.step
    return Step(patch.step, patch.match, tissue.turn * before + tissue.shift - before if tissue else 0)


class Follower:
    """Is shown a recording's frames in order, some of them with sightings. Frames are numbered from 0 as they come."""

    def __init__(self, params: FollowParams, lead_s: float) -> None:
        """An instrument is taken to be there for up to `lead_s` before its first sighting and after its last."""
        self._params = params
        self._lead_s = lead_s
        self._frame_s = params.max_step_s
        self._recent: deque[_Moment] = deque()
        self._count = 0
        self._tracklets: list[Tracklet] = []
        self._started = 0
        self._steps = array("d")

    @property
    def covers(self) -> list[Cover]:
        """What the instruments hide in the latest frame."""
        return [tracklet.cover for tracklet in self._tracklets]

    def _bars(self) -> dict[int, Cover]:
        return {each.number: each.cover for each in self._tracklets if each.patch and each.sighting.shape}

    def advance(self, picture: WorkingFrame, time_s: float, tissue: Similarity | None) -> None:
        """Takes the next frame, with the tissue's motion into it, and follows each instrument there."""
        if self._recent and time_s - self._recent[-1].time_s > self._params.max_step_s:
            self._recent.clear()
        if self._recent:
            self._frame_s = (time_s - self._recent[0].time_s) / len(self._recent)
        bars = self._bars()
        for tracklet in self._tracklets:
            if tracklet.patch and self._recent:
                others = [cover for other, cover in bars.items() if other != tracklet.number]
                before = self._recent[-1].picture
                tracklet.patch = align(before, picture, tracklet.patch, self._params.align, tissue, others)
            else:
                tracklet.patch = None
            if tracklet.patch:
                tracklet.steps.append(_step_of(tracklet.patch, tissue))
                tracklet.tip = tracklet.patch.tip
        self._recent.append(_Moment(time_s, picture, tissue, self._bars()))
        while time_s - self._recent[0].time_s > self._params.coast_s:
            self._recent.popleft()
        self._count += 1
        for tracklet in [each for each in self._tracklets if time_s - each.seen_s > self._params.coast_s]:
            self._end(tracklet)

    def _backwards(self, patch: Patch, since_s: float, number: int) -> Iterator[Step]:
        """The steps back from the latest frame, for as long as the patch of tracklet `number` is followed."""
        for later, earlier in pairwise(moment for moment in reversed(self._recent) if moment.time_s >= since_s):
            tissue = later.tissue.inverse() if later.tissue else None
            others = [cover for other, cover in earlier.bars.items() if other != number]
            found = align(later.picture, earlier.picture, patch, self._params.align, tissue, others)
            if found is None:
                return
            yield _step_of(found, tissue)
            patch = found

    def _tail(self, sighting: Sighting, readings: Iterable[Iterable[Step]]) -> list[complex]:
        lead = max(0, ceil(self._lead_s / self._frame_s - 0.01) - 1)
        leaving = max(1, round(self._params.leaving_s / self._frame_s))
        return believed_tail(sighting, readings, self._recent[-1].picture.lit, lead, leaving)

    def _way_in(self, sighting: Sighting, patch: Patch, number: int) -> list[complex]:
        """The moves that led up to a tracklet's first sighting, which is in the latest frame. The first is unknown."""
        guesses = dict.fromkeys([0j, sighting.cover.direction * self._params.align.search_px])
        readings = (self._backwards(replace(patch, step=guess), -np.inf, number) for guess in guesses)
        return [UNKNOWN.move, *(-move for move in self._tail(sighting, readings)[::-1])]

    def _way_from(self, before: Tracklet, sighting: Sighting, patch: Patch) -> list[complex]:
        """The moves from a tracklet's last sighting to its next, which is in the latest frame."""
        guess = -before.patch.step if before.patch else 0j
        backwards = list(self._backwards(replace(patch, step=guess), before.seen_s, before.number))
        return joined(before.sighting, before.steps, sighting, backwards, self._count - 1 - before.frame, self._params)

    def _write(self, number: int, first: int, steps: Sequence[complex]) -> None:
        for frame, step in enumerate(steps, first):
            self._steps.extend((number, frame, step.real, step.imag))

    def _end(self, tracklet: Tracklet) -> None:
        self._write(tracklet.number, tracklet.frame + 1, self._tail(tracklet.sighting, [tracklet.steps]))
        self._tracklets = [other for other in self._tracklets if other is not tracklet]

    def sight(self, sightings: Sequence[Sighting], identities: Sequence[int] | None = None) -> dict[int, int]:
        """Takes the instruments in the latest frame, and returns the tracklets of those believed, by their positions.

        With `identities`, those say which instrument each sighting is.
        """
        time_s, picture, *_ = self._recent[-1]
        frame = self._count - 1
        if identities is None:
            association = by_likeness(self._tracklets, sightings, time_s, picture.lit.shape)
        else:
            association = by_identity(self._tracklets, identities)
        for tracklet in association.doubled:
            self._end(tracklet)
        numbers = {}
        for at, sighting in enumerate(sightings):
            if at in association.misread:
                continue
            patch = pick_patch(picture, sighting.pixels, sighting.anchor, self._params.align)
            before = association.continued.get(at)
            if before is None:
                self._started += 1
                number = self._started
                steps = self._way_in(sighting, patch, number)
            else:
                number = before.number
                steps = self._way_from(before, sighting, patch)
                self._tracklets = [other for other in self._tracklets if other is not before]
            self._write(number, frame + 1 - len(steps), steps)
            patch = replace(patch, step=complex(np.nan_to_num(steps[-1])))
            identity = None if identities is None else identities[at]
            steady = before.steady_with(sighting) if before else 1
            self._tracklets.append(Tracklet(number, sighting, frame, time_s, identity, patch, sighting.anchor, steady))
            numbers[at] = number
        return numbers

    def finish(self) -> pd.DataFrame:
        """`tracklet`, the frame's `number`, and the complex `step` into that frame, which is NaN if it is not known."""
        for tracklet in list(self._tracklets):
            self._end(tracklet)
        rows = np.reshape(self._steps, (-1, 4))
        steps = np.ascontiguousarray(rows[:, 2:]).view(complex)[:, 0]
        table = pd.DataFrame({"tracklet": rows[:, 0].astype(int), "number": rows[:, 1].astype(int), "step": steps})
        return table[table["number"].between(0, self._count - 1)]
