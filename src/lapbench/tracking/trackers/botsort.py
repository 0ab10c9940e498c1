"""boxmot's BoT-SORT (Aharon et al., 2022), without its embeddings of people."""

from typing import Literal

from pydantic import NonNegativeFloat

from lapbench.core.params import Fraction, RunParams, Section
from lapbench.tracking.protocol import Tracker, TrackerKind
from lapbench.tracking.stock import StockTrackers


class BotSortParams(Section):
    buffer_s: NonNegativeFloat
    high_score: Fraction
    low_score: Fraction
    match_limit: Fraction
    camera: Literal["ecc", "sof"] | None


def make(name: str, params: BotSortParams, run: RunParams) -> Tracker:
    """BoT-SORT uses the pixels only to make up for the camera's motion."""
    options = {
        "track_high_thresh": params.high_score,
        "new_track_thresh": params.high_score,
        "track_low_thresh": params.low_score,
        "match_thresh": params.match_limit,
        "cmc_method": params.camera,
    }
    stock = StockTrackers(name, "BotSort", options, params.buffer_s, run)
    return Tracker(name, "optional" if params.camera else "unused", stock.link_case)


KIND = TrackerKind("botsort", BotSortParams, make)
