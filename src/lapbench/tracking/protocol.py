"""What a tracker is to the rest of lapbench, and each tracker's params."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from lapbench.core.errors import UserError, suggest
from lapbench.core.params import Fraction, Names, Section

UNLINKED = -1


@dataclass(frozen=True)
class Method:
    """A tracker with its settings. It keeps nothing from one case to the next."""

    name: str
    pixels: Literal["unused", "optional", "required"]
    link_case: Callable[[pd.DataFrame, Any], pd.DataFrame]
    """Takes one case's box table and its `Recording` or None, and returns the boxes that it keeps, with `track`."""
    takes_directions: bool = False
    """Whether the case's `Directions` can stand in for its recording."""


@dataclass(frozen=True)
class Detections:
    """One frame's boxes (n, 4), scores (n,) and tool numbers (n,)."""

    boxes: np.ndarray
    scores: np.ndarray
    tools: np.ndarray


class OnlineTracker(Protocol):
    def update(self, found: Detections, image: np.ndarray | None) -> np.ndarray:
        """Takes the next frame, and returns each detection's identity or UNLINKED."""


class PortParams(Section):
    counts: dict[str, PositiveInt]
    other_count: PositiveInt
    min_score: Fraction
    vote_s: NonNegativeFloat
    min_s: NonNegativeFloat
    view_gap_s: NonNegativeFloat
    body_gap_s: NonNegativeFloat


class RuleParams(Section):
    high_score: Fraction


class SlotParams(RuleParams):
    counts: dict[str, PositiveInt]


class OnlineParams(Section):
    buffer_s: NonNegativeFloat
    high_score: Fraction
    match_limit: Fraction


class ByteTrackParams(OnlineParams):
    low_score: Fraction


class BotSortParams(ByteTrackParams):
    camera: Literal["ecc", "sof"] | None


class UniTrackParams(OnlineParams):
    motion: bool
    weights: str
    side: Annotated[int, Field(ge=64)]


class BoxmotParams(Section):
    buffer_s: NonNegativeFloat
    options: dict[str, Any]


class TrackingParams(Section):
    rates: Annotated[list[PositiveFloat], Field(min_length=1)]


BOXMOT = {
    "boosttrack": "BoostTrack",
    "deepocsort": "DeepOcSort",
    "hybridsort": "HybridSort",
    "occluboost": "OccluBoost",
    "ocsort": "OcSort",
    "sfsort": "SFSORT",
    "strongsort": "StrongSort",
}
CONTROLS: dict[str, type[Section]] = {"one_per_class": RuleParams, "left_to_right": SlotParams}
TRACKER_PARAMS: dict[str, type[Section]] = {
    "ports": PortParams,
    "botsort": BotSortParams,
    "bytetrack": ByteTrackParams,
    "unitrack": UniTrackParams,
    **dict.fromkeys(BOXMOT, BoxmotParams),
    **CONTROLS,
}
Trackers = Annotated[Names, Field(min_length=1)]


def params_of(tracker: str) -> type[Section]:
    if tracker not in TRACKER_PARAMS:
        raise UserError(f"there is no tracker {tracker}; {suggest(tracker, TRACKER_PARAMS)}")
    return TRACKER_PARAMS[tracker]
