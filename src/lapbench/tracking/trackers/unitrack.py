"""UniTrack (Wang et al., NeurIPS 2021): association by appearance first, then by overlap."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations, count
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.optimize import linear_sum_assignment

from lapbench.core.params import Fraction, RunParams, Section
from lapbench.data.overlap import paired_iou
from lapbench.tracking.geometry import iou
from lapbench.tracking.online import Detections, link_online
from lapbench.tracking.protocol import UNLINKED, Tracker, TrackerKind

if TYPE_CHECKING:
    from torch import Tensor


class UniTrackParams(Section):
    buffer_s: NonNegativeFloat
    high_score: Fraction
    match_limit: Fraction
    motion: bool
    weights: str
    side: Annotated[int, Field(ge=64)]
    motion_weight: Fraction
    gate: PositiveFloat
    active_limit: Fraction
    tentative_limit: Fraction
    duplicate_iou: Fraction


def _centre_aspect_height(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) corners as the Kalman filter measures them."""
    size = boxes[..., 2:] - boxes[..., :2]
    return np.concatenate([boxes[..., :2] + size / 2, size[..., :1] / size[..., 1:], size[..., 1:]], axis=-1)


@dataclass(eq=False)
class Track:
    identity: int
    tool: int
    mean: np.ndarray
    """The Kalman filter's state: centre, aspect ratio and height, and their velocities."""
    covariance: np.ndarray
    points: "Tensor"
    """The latest box's point features."""
    confirmed: bool
    missed: int = 0
    """Frames since its last box."""

    @property
    def box(self) -> np.ndarray:
        """Where the filter expects it, as corners."""
        x, y, aspect, height = self.mean[:4]
        width = aspect * height
        return np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])


class UniTrack:
    """An `OnlineTracker`. `appearance` turns an RGB frame and (n, 4) boxes into (n, points, channels) features."""

    def __init__(
        self, params: UniTrackParams, appearance: Callable[[np.ndarray, np.ndarray], "Tensor"], buffer_frames: int
    ) -> None:
        from boxmot.motion.kalman_filters.xyah import KalmanFilterXYAH

        self._params = params
        self._appearance = appearance
        self._buffer_frames = buffer_frames
        self._filter = KalmanFilterXYAH()
        self._tracks: list[Track] = []
        self._identities = count(1)
        self._first_frame = True

    def _appearance_cost(self, tracks: list[Track], boxes: np.ndarray, points: "Tensor") -> np.ndarray:
        import torch

        from lapbench.tracking.appearance import similarity

        params = self._params
        cost = 1 - similarity(torch.stack([track.points for track in tracks]), points)
        if not params.motion:
            return cost
        measured = _centre_aspect_height(boxes)
        distance = np.array([self._filter.gating_distance(track.mean, track.covariance, measured) for track in tracks])
        blended = (1 - params.motion_weight) * cost + params.motion_weight * distance
        return np.where(distance > params.gate, np.inf, blended)

    def _match(self, boxes: np.ndarray, tools: np.ndarray, points: "Tensor") -> dict[int, Track]:
        """The existing track of each detection that has one, found in three rounds."""
        confirmed = [track for track in self._tracks if track.confirmed]
        active = [track for track in confirmed if track.missed == 1]
        tentative = [track for track in self._tracks if not track.confirmed]
        rounds = (
            (confirmed, self._params.match_limit, "appearance"),
            (active, self._params.active_limit, "overlap"),
            (tentative, self._params.tentative_limit, "overlap"),
        )
        matched: dict[int, Track] = {}
        for candidates, limit, cue in rounds:
            tracks = [track for track in candidates if track not in matched.values()]
            free = [row for row in range(len(boxes)) if row not in matched]
            if not tracks or not free:
                continue
            if cue == "appearance":
                cost = self._appearance_cost(tracks, boxes[free], points[free])
            else:
                cost = 1 - iou(np.array([track.box for track in tracks]), boxes[free])
            cost[np.array([track.tool for track in tracks])[:, None] != tools[free]] = np.inf
            for row, column in zip(*linear_sum_assignment(np.minimum(cost, limit)), strict=True):
                if cost[row, column] < limit:
                    matched[free[column]] = tracks[row]
        return matched

    def _associate(self, boxes: np.ndarray, tools: np.ndarray, points: "Tensor") -> list[Track]:
        """The track, old or new, of each detection."""
        matched = self._match(boxes, tools, points)
        owners = []
        for row, measured in enumerate(_centre_aspect_height(boxes)):
            track = matched.get(row)
            if track is None:
                mean, covariance = self._filter.initiate(measured)
                track = Track(next(self._identities), tools[row], mean, covariance, points[row], self._first_frame)
                self._tracks.append(track)
            else:
                track.mean, track.covariance = self._filter.update(track.mean, track.covariance, measured)
                track.points = points[row]
                track.confirmed = True
                track.missed = 0
            owners.append(track)
        return owners

    def _retire(self) -> None:
        alive = [track for track in self._tracks if track.missed <= (self._buffer_frames if track.confirmed else 0)]
        # Two active tracks each have a detection of their own; a duplicate is an active track on top of a lost one.
        duplicates = [
            younger
            for older, younger in combinations(alive, 2)
            if older.tool == younger.tool
            and bool(older.missed) != bool(younger.missed)
            and paired_iou(older.box, younger.box) > self._params.duplicate_iou
        ]
        self._tracks = [track for track in alive if track not in duplicates]

    def update(self, found: Detections, image: np.ndarray | None) -> np.ndarray:
        """See `OnlineTracker.update`."""
        for track in self._tracks:
            track.mean, track.covariance = self._filter.predict(track.mean, track.covariance)
            track.missed += 1
        strong = np.flatnonzero(found.scores > self._params.high_score)
        owners = []
        if len(strong) and image is not None:
            boxes = found.boxes[strong]
            owners = self._associate(boxes, found.tools[strong], self._appearance(image, boxes))
        self._retire()
        self._first_frame = False
        identities = np.full(len(found.boxes), UNLINKED)
        for row, track in zip(strong, owners, strict=False):
            if track.confirmed and track in self._tracks:
                identities[row] = track.identity
        return identities


def make(name: str, params: UniTrackParams, run: RunParams) -> Tracker:
    """Loads the appearance model once, for all cases."""
    from lapbench.nets.hardware import set_up
    from lapbench.tracking.appearance import Appearance

    start = partial(UniTrack, params, Appearance(params.weights, params.side, set_up(run)))
    return Tracker(name, "required", partial(link_online, start, params.buffer_s))


KIND = TrackerKind("unitrack", UniTrackParams, make)
