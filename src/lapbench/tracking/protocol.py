"""What a tracker is to the rest of lapbench."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from lapbench.core.params import RunParams, Section
from lapbench.video.recordings import Recording

# The identity of a box that a tracker did not link.
UNLINKED = -1


@dataclass(frozen=True)
class Tracker:
    """A tracker with its settings. It keeps nothing from one case to the next."""

    name: str
    pixels: Literal["unused", "optional", "required"]
    link_case: Callable[[pd.DataFrame, Recording | None], pd.DataFrame]
    """Takes one case's box table and its footage, and returns the boxes that it keeps, with a `track` column."""


@dataclass(frozen=True)
class TrackerKind:
    """One entry of the registry."""

    name: str
    """As `trackers` in params.yaml spells it."""
    settings: type[Section]
    """The class of `tracker.NAME` in params.yaml."""
    make: Callable[[str, Any, RunParams], Tracker]
    """Takes the name, an instance of `settings`, and where to run."""
    is_control: bool = False
    """A control follows nothing. It shows which scores can be earned without tracking."""


class TrackingParams(Section):
    """How trackers are tuned and compared."""

    rates: Annotated[list[PositiveFloat], Field(min_length=1)]
    tuning_frames: PositiveInt
    match_within_class: bool
    fewest_operations: Annotated[int, Field(ge=2)]
    draws: PositiveInt
