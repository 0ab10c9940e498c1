"""boxmot's ByteTrack (Zhang et al., ECCV 2022)."""

from pydantic import NonNegativeFloat

from lapbench.core.params import Fraction, RunParams, Section
from lapbench.tracking.protocol import Tracker, TrackerKind
from lapbench.tracking.stock import StockTrackers


class ByteTrackParams(Section):
    buffer_s: NonNegativeFloat
    high_score: Fraction
    low_score: Fraction
    match_limit: Fraction


def make(name: str, params: ByteTrackParams, run: RunParams) -> Tracker:
    """ByteTrack goes by overlap and a Kalman filter, and never looks at the pixels."""
    options = {"track_thresh": params.high_score, "min_conf": params.low_score, "match_thresh": params.match_limit}
    return Tracker(name, "unused", StockTrackers(name, "ByteTrack", options, params.buffer_s, run).link_case)


KIND = TrackerKind("bytetrack", ByteTrackParams, make)
