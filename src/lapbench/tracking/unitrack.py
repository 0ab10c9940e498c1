"""UniTrack (Wang et al., NeurIPS 2021): association by appearance first, then by overlap."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, count

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from lapbench.tracking.appearance import similarity
from lapbench.tracking.geometry import iou
from lapbench.tracking.kalman import BoxFilter
from lapbench.tracking.protocol import UNLINKED, Detections, UniTrackParams

MOTION_WEIGHT = 0.02
GATE = 9.4877  # The 95th percentile of chi-squared with 4 degrees of freedom.
ACTIVE_LIMIT, TENTATIVE_LIMIT, DUPLICATE_IOU = 0.5, 0.7, 0.85


@dataclass(eq=False)
class Track:
    identity: int
    tool: int
    filter: BoxFilter
    points: torch.Tensor
    confirmed: bool
    missed: int = 0


class UniTrack:
    def __init__(
        self, params: UniTrackParams, appearance: Callable[[np.ndarray, np.ndarray], torch.Tensor], buffer_frames: int
    ) -> None:
        self._params, self._appearance, self._buffer_frames = params, appearance, buffer_frames
        self._tracks: list[Track] = []
        self._identities = count(1)
        self._first_frame = True

    def _appearance_cost(self, tracks: list[Track], boxes: np.ndarray, points: torch.Tensor) -> np.ndarray:
        cost = 1 - similarity(torch.stack([track.points for track in tracks]), points)
        if not self._params.motion:
            return cost
        distance = np.array([track.filter.distance(boxes) for track in tracks])
        return np.where(distance > GATE, np.inf, (1 - MOTION_WEIGHT) * cost + MOTION_WEIGHT * distance)

    def _associate(self, boxes: np.ndarray, tools: np.ndarray, points: torch.Tensor) -> dict[int, Track]:
        """The track, old or new, of each detection."""
        owners: dict[int, Track] = {}

        def match(tracks: list[Track], limit: float, by_appearance: bool) -> None:
            tracks = [track for track in tracks if track not in owners.values()]
            free = [at for at in range(len(boxes)) if at not in owners]
            if not tracks or not free:
                return
            if by_appearance:
                cost = self._appearance_cost(tracks, boxes[free], points[free])
            else:
                cost = 1 - iou(np.array([track.filter.box for track in tracks]), boxes[free])
            cost[np.array([track.tool for track in tracks])[:, None] != tools[free]] = np.inf
            for row, column in zip(*linear_sum_assignment(np.minimum(cost, limit)), strict=True):
                if cost[row, column] < limit:
                    owners[free[column]] = tracks[row]

        confirmed = [track for track in self._tracks if track.confirmed]
        match(confirmed, self._params.match_limit, True)
        match([track for track in confirmed if track.missed == 1], ACTIVE_LIMIT, False)
        match([track for track in self._tracks if not track.confirmed], TENTATIVE_LIMIT, False)
        for at, box in enumerate(boxes):
            if track := owners.get(at):
                track.filter.correct(box)
                track.points, track.confirmed, track.missed = points[at], True, 0
            else:
                owners[at] = Track(next(self._identities), tools[at], BoxFilter(box), points[at], self._first_frame)
                self._tracks.append(owners[at])
        return owners

    def _retire(self) -> None:
        alive = [track for track in self._tracks if track.missed <= (self._buffer_frames if track.confirmed else 0)]
        # Two active tracks each have a detection of their own; a duplicate is an active track on top of a lost one.
        younger = [
            second
            for first, second in combinations(alive, 2)
            if first.tool == second.tool
            and bool(first.missed) != bool(second.missed)
            and iou(first.filter.box[None], second.filter.box[None]).item() > DUPLICATE_IOU
        ]
        self._tracks = [track for track in alive if track not in younger]

    def update(self, found: Detections, image: np.ndarray | None) -> np.ndarray:
        for track in self._tracks:
            track.filter.predict()
            track.missed += 1
        strong = np.flatnonzero(found.scores > self._params.high_score)
        owners = {}
        if len(strong) and image is not None:
            boxes = found.boxes[strong]
            owners = self._associate(boxes, found.tools[strong], self._appearance(image, boxes))
        self._retire()
        self._first_frame = False
        identities = np.full(len(found.boxes), UNLINKED)
        for at, track in owners.items():
            if track.confirmed and track in self._tracks:
                identities[strong[at]] = track.identity
        return identities
