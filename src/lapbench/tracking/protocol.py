"""What a tracker is to the rest of lapbench, and each tracker's params."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, Protocol

import numpy as np
from pydantic import Field, NonNegativeFloat

from lapbench.core.errors import UserError, suggest
from lapbench.core.params import Fraction, Names, Section

UNLINKED = -1


@dataclass(frozen=True)
class Detections:
    """One frame's boxes (n, 4), scores (n,) and tool numbers (n,)."""

    boxes: np.ndarray
    scores: np.ndarray
    tools: np.ndarray


class Tracker(Protocol):
    def update(self, found: Detections, image: np.ndarray | None) -> np.ndarray:
        """Takes the next frame, and returns each detection's identity or UNLINKED."""


@dataclass(frozen=True)
class Method:
    """A tracker with its settings. Every sequence starts a new one, so no case affects another."""

    name: str
    start: Callable[[int, bool], Tracker]
    """Takes the number of frames for which a lost track is kept, and whether images will be given."""
    pixels: Literal["unused", "optional", "required"]
    buffer_s: float


class TrackerParams(Section):
    buffer_s: NonNegativeFloat
    high_score: Fraction
    match_limit: Fraction


class ByteTrackParams(TrackerParams):
    low_score: Fraction


class BotSortParams(ByteTrackParams):
    new_score: Fraction
    camera: Literal["ecc", "sof"] | None


class UniTrackParams(TrackerParams):
    motion: bool
    weights: str
    side: Annotated[int, Field(ge=64)]


TRACKER_PARAMS: dict[str, type[TrackerParams]] = {
    "botsort": BotSortParams,
    "bytetrack": ByteTrackParams,
    "unitrack": UniTrackParams,
}
Trackers = Annotated[Names, Field(min_length=1)]


def params_of(tracker: str) -> type[TrackerParams]:
    if tracker not in TRACKER_PARAMS:
        raise UserError(f"there is no tracker {tracker}; {suggest(tracker, TRACKER_PARAMS)}")
    return TRACKER_PARAMS[tracker]
