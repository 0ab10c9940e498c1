"""What the pages need to know of one case in order to show it among others."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from lapbench.report.glossary import Apms


@dataclass(frozen=True)
class Figures:
    """The leading figures of a case, or of one of its phases."""

    basis: str
    """What they were measured on. Only figures with the same basis compare."""
    values: Mapping[str, float | None]
    errors: Mapping[str, float]
    """Relative to the value, for the figures whose error has been measured."""
    comparable: Collection[str]
    """The names of those that do not depend on how near the camera was."""


@dataclass(frozen=True)
class CaseSummary:
    """One case with instrument motion."""

    name: str
    apms: Apms
    heat_map: np.ndarray
    distrust: str | None
    """Why it cannot be trusted, if so."""
    corrections: int = 0
    """How many corrections from a review its figures include."""
    figures: Figures | None = None
    phases: Mapping[str, Figures] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)
    """Of the tracks. Where it is empty, they are named after their tools."""
    unseen_s: float = 0.0
    """The time before its last frame that was not looked at."""
