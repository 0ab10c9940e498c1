"""A control: each kind of tool is one identity."""

from lapbench.core.params import Fraction, RunParams, Section
from lapbench.tracking.protocol import Tracker, TrackerKind
from lapbench.tracking.rules import left_to_right


class OnePerClassParams(Section):
    high_score: Fraction


def make(name: str, params: OnePerClassParams, run: RunParams) -> Tracker:
    """Keeps each tool's best box in each frame."""
    return Tracker(name, "unused", lambda table, recording: left_to_right(table, {}, params.high_score))


KIND = TrackerKind("one_per_class", OnePerClassParams, make, is_control=True)
