"""The port-aware tracker. An instrument enters through a fixed port, so its kind and its shaft's direction name it.

It works from boxes alone, and does better with footage, or with two more columns in the box table:

- `tracklet`: rows with one value show one instrument, and two tracklets that overlap for more than a moment show two.
- `shaft_deg`: the direction from the tip towards the port, in degrees clockwise from the right; empty if unknown.
"""

from functools import partial

import numpy as np
import pandas as pd

from lapbench.core.params import RunParams
from lapbench.data.boxes import UNKNOWN_TOOL, present
from lapbench.tracking.direction import PORT_ANGLES, PortEvidence, find_ports, port_evidence
from lapbench.tracking.online import step_of
from lapbench.tracking.pieces import count_instruments, cut_where_unsure, fitting_tracklets
from lapbench.tracking.port_settings import PortParams
from lapbench.tracking.protocol import Tracker, TrackerKind
from lapbench.tracking.slots import assign_slots
from lapbench.tracking.tracklets import clean_boxes, clean_tracklets
from lapbench.tracking.unnamed import place_unnamed
from lapbench.video.recordings import Recording


def _has_tracklets(boxes: pd.DataFrame) -> bool:
    return "tracklet" in boxes and bool(boxes["tracklet"].notna().any())


def _shows_second_port(boxes: pd.DataFrame, evidence: PortEvidence, step_s: float, params: PortParams) -> bool:
    """Whether boxes that are seldom in view together still come through two ports."""
    best_boxes = boxes.drop_duplicates("frame")
    seen = best_boxes[evidence.shaft_seen[best_boxes.index]]
    if seen.empty or len(best_boxes) * step_s <= params.together_s:
        return False
    _, one = find_ports(evidence[seen.index.to_numpy()], seen["frame"], 1)
    _, two = find_ports(evidence[seen.index.to_numpy()], seen["frame"], 2)
    return two - one > params.second_port_gain


def _tell_apart(
    boxes: pd.DataFrame, evidence: PortEvidence, has_tracklets: bool, step_s: float, params: PortParams
) -> pd.DataFrame:
    """The boxes of one kind that its instruments have room for, with their `piece` and their instrument's `slot`."""
    most = params.most_of(boxes["tool"].iloc[0])
    count = count_instruments(boxes, most, step_s, params)
    if count == 1 < most and _shows_second_port(boxes, evidence, step_s, params):
        count = 2
    if has_tracklets:
        boxes = boxes[fitting_tracklets(boxes, count)]
    else:
        boxes = boxes[boxes.groupby("frame").cumcount() < count]
    if count == 1:
        return boxes.assign(piece=boxes["chain"], slot=0)

    boxes = boxes.assign(piece=boxes["chain"] if has_tracklets else cut_where_unsure(boxes, count, params))
    evidence = evidence[boxes.index.to_numpy()]
    ports, _ = find_ports(evidence, boxes["frame"], count)
    # Neighbouring boxes make the same mistakes, so all those of a short time count as one observation.
    weights = np.minimum(1, step_s / np.where(evidence.shaft_seen, params.shaft_s, params.geometry_s))
    port_scores = weights[:, None] * evidence.log_likelihoods[:, ports]
    return boxes.assign(slot=assign_slots(boxes, port_scores, bool(evidence.shaft_seen.any()), step_s, params))


def _identify(boxes: pd.DataFrame, evidence: PortEvidence, step_s: float, params: PortParams) -> pd.DataFrame:
    """The boxes that belong to an instrument, which their `tool` and `slot` name."""
    has_tracklets = _has_tracklets(boxes)
    is_unnamed = boxes["tool"] == UNKNOWN_TOOL
    parts = [
        _tell_apart(rows, evidence, has_tracklets, step_s, params) for _, rows in boxes[~is_unnamed].groupby("tool")
    ]
    if has_tracklets:
        # A tracklet for which its kind has no room is wrongly named. It is still an instrument if it has a shaft.
        placed = pd.concat([boxes[:0], *parts])["chain"]
        has_shaft = boxes.get("shaft_deg", pd.Series(np.nan, boxes.index)).notna().groupby(boxes["chain"])
        is_unnamed |= ~boxes["chain"].isin(placed) & has_shaft.transform("any")
    if not is_unnamed.any():
        return pd.concat(parts).sort_index()
    unnamed = boxes[is_unnamed].assign(tool=UNKNOWN_TOOL, piece=boxes["chain"], slot=0)
    return place_unnamed(pd.concat([*parts, unnamed]).sort_index(), evidence, params)


def _was_replaced(boxes: pd.DataFrame, left_view: pd.Series, evidence: PortEvidence, params: PortParams) -> pd.Series:
    """Whether, since a box's instrument left the view, another has been in its port."""
    tracks = [frames for _, frames in boxes.groupby("track")["frame"]]
    angles = PORT_ANGLES[[evidence[frames.index.to_numpy()].best_port() for frames in tracks]]
    same_port = np.cos(angles[:, None] - angles) > np.cos(np.radians(params.same_port_deg))
    same_port[~left_view.groupby(boxes["track"]).any().to_numpy()] = False
    replaced = np.zeros(len(evidence.shaft_seen), bool)
    for first, second in np.argwhere(same_port):
        frames = tracks[first].to_numpy()
        other_frames = tracks[second].to_numpy()
        take_turns = np.isin(frames, other_frames).sum() <= params.together_share * min(len(frames), len(other_frames))
        if first != second and take_turns:
            replaced[tracks[first].index[1:]] |= np.diff(np.searchsorted(other_frames, frames)) > 1
    return pd.Series(replaced[boxes.index], boxes.index)


def _number_stays(boxes: pd.DataFrame, has_left: pd.Series) -> pd.Series:
    """Identities that start anew at each box before which its instrument has left."""
    return boxes.groupby(["track", has_left.groupby(boxes["track"]).cumsum()], sort=False).ngroup() + 1


def link_by_port(params: PortParams, table: pd.DataFrame, recording: Recording | None) -> pd.DataFrame:
    """`track` lasts for the operation, `track_in_body` while the tool stays in, `track_in_view` while it shows."""
    step_s = step_of(table)
    boxes = present(table)
    if len(boxes):
        boxes = clean_tracklets(boxes, params) if _has_tracklets(boxes) else clean_boxes(boxes, step_s, params)
    if boxes.empty:
        return boxes.assign(track=0, track_in_body=0, track_in_view=0)
    evidence = port_evidence(boxes, recording, params)
    boxes = _identify(boxes, evidence, step_s, params)
    boxes["track"] = boxes.groupby(["tool", "slot"], sort=False).ngroup() + 1

    unseen_s = boxes.groupby("track")["time_s"].diff() - step_s
    left_view = unseen_s > max(params.view_gap_s, step_s / 2)
    if _has_tracklets(boxes):
        left_view &= ~boxes.duplicated("chain")  # Within a tracklet it was followed through the gap.
    left_body = left_view & ((unseen_s > params.body_gap_s) | _was_replaced(boxes, left_view, evidence, params))
    return boxes.assign(track_in_body=_number_stays(boxes, left_body), track_in_view=_number_stays(boxes, left_view))


def make(name: str, params: PortParams, run: RunParams) -> Tracker:
    """The tracker sees the whole operation at once."""
    return Tracker(name, "optional", partial(link_by_port, params))


KIND = TrackerKind("ports", PortParams, make)
