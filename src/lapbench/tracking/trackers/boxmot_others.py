"""The rest of boxmot's trackers, with their options handed through."""

from typing import Any

from pydantic import NonNegativeFloat

from lapbench.core.params import RunParams, Section
from lapbench.tracking.protocol import Tracker, TrackerKind
from lapbench.tracking.stock import StockTrackers

CLASSES = {
    "boosttrack": "BoostTrack",
    "deepocsort": "DeepOcSort",
    "hybridsort": "HybridSort",
    "occluboost": "OccluBoost",
    "ocsort": "OcSort",
    "sfsort": "SFSORT",
    "strongsort": "StrongSort",
}


class BoxmotParams(Section):
    buffer_s: NonNegativeFloat
    options: dict[str, Any]


def make(name: str, params: BoxmotParams, run: RunParams) -> Tracker:
    """`options` go to the constructor of boxmot's class."""
    stock = StockTrackers(name, CLASSES[name], params.options, params.buffer_s, run)
    return Tracker(name, "required" if stock.needs_pixels() else "unused", stock.link_case)


KINDS = [TrackerKind(name, BoxmotParams, make) for name in CLASSES]
