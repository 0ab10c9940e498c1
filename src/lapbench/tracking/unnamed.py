"""Gives identities to instruments that a mask shows and the detector has not named."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.data.boxes import UNKNOWN_TOOL
from lapbench.tracking.direction import PORTS, PortEvidence, angles_to, shaft_angles
from lapbench.tracking.port_settings import PortParams

# The share of a tracklet's shafts that must point at a port for that port to be clearly its own.
_AGREEING_SHARE = 0.75


@dataclass
class _Instrument:
    tool: str
    slot: int
    port: int | None
    """Its index in `PORTS`; None if its shaft was never seen."""
    spans_s: list[tuple[float, float]]
    """When each of its pieces starts and ends."""

    def seconds_from(self, start_s: float, end_s: float) -> float:
        """The time between that span and the nearest in which this instrument is in view; 0 or less if they meet."""
        starts_s, ends_s = np.transpose(self.spans_s)
        return float(np.maximum(starts_s - end_s, start_s - ends_s).min())


def _instrument(tool: str, slot: int, boxes: pd.DataFrame, evidence: PortEvidence) -> _Instrument:
    spans_s = boxes.groupby("piece")["time_s"].agg(["min", "max"]).to_numpy().tolist()
    return _Instrument(tool, slot, evidence.best_port() if evidence.shaft_seen.any() else None, spans_s)


def _ports_pointed_at(boxes: pd.DataFrame, params: PortParams) -> np.ndarray:
    """For each of `PORTS`, whether one tracklet's measured shafts clearly point at it."""
    angles = shaft_angles(boxes)
    measured = np.isfinite(angles)
    if not measured.any():
        return np.zeros(len(PORTS), bool)
    agreement = np.cos(angles_to(PORTS, boxes[measured]) - angles[measured, None])
    return (agreement > np.cos(np.radians(params.join_deg))).mean(0) >= _AGREEING_SHARE


def place_unnamed(boxes: pd.DataFrame, evidence: PortEvidence, params: PortParams) -> pd.DataFrame:
    """Gives each `unknown` piece a `tool` and a `slot`. The index of `boxes` holds their rows in `evidence`.

    A piece joins an instrument that is out of view then and has the same port: a named one if there is any, and of
    several the one seen nearest in time, since working tools take turns in one port. Otherwise it is a new instrument.
    """
    boxes = boxes.copy()
    is_unnamed = boxes["tool"] == UNKNOWN_TOOL
    instruments = [
        _instrument(tool, slot, rows, evidence[rows.index.to_numpy()])
        for (tool, slot), rows in boxes[~is_unnamed].groupby(["tool", "slot"])
    ]
    pieces = [rows for _, rows in boxes[is_unnamed].groupby("piece")]
    for rows in sorted(pieces, key=len, reverse=True):
        span_s = (rows["time_s"].min(), rows["time_s"].max())
        pointed_at = _ports_pointed_at(rows, params)
        same_port = [each for each in instruments if each.port is not None and pointed_at[each.port]]
        free = [each for each in same_port if each.seconds_from(*span_s) > 0]
        if len(free) < len(same_port):  # Another instrument is in that port then, so the port names nothing.
            free = [each for each in free if each.tool == UNKNOWN_TOOL]
        if free:
            chosen = min(free, key=lambda each: (each.tool == UNKNOWN_TOOL, each.seconds_from(*span_s)))
            chosen.spans_s.append(span_s)
        else:
            chosen = _instrument(UNKNOWN_TOOL, len(instruments), rows, evidence[rows.index.to_numpy()])
            instruments.append(chosen)
        boxes.loc[rows.index, "tool"] = chosen.tool
        boxes.loc[rows.index, "slot"] = chosen.slot
    return boxes
