"""A control: each kind of tool has fixed slots, which its boxes fill from the left."""

from pydantic import PositiveInt

from lapbench.core.params import Fraction, RunParams, Section
from lapbench.data.boxes import ToolName
from lapbench.tracking.protocol import Tracker, TrackerKind
from lapbench.tracking.rules import left_to_right


class LeftToRightParams(Section):
    high_score: Fraction
    counts: dict[ToolName, PositiveInt]


def make(name: str, params: LeftToRightParams, run: RunParams) -> Tracker:
    """Keeps as many of each tool's boxes in a frame as it has slots."""
    return Tracker(name, "unused", lambda table, recording: left_to_right(table, params.counts, params.high_score))


KIND = TrackerKind("left_to_right", LeftToRightParams, make, is_control=True)
