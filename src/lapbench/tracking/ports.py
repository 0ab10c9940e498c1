"""The port-aware tracker. An instrument enters through a fixed port, so its kind and its shaft's direction name it."""

import numpy as np
import pandas as pd

from lapbench.data.boxes import looked_at, present, usual_step_s
from lapbench.tracking.direction import PORT_ANGLES, Directions, port_likelihoods
from lapbench.tracking.protocol import PortParams
from lapbench.tracking.slots import assign_slots, find_ports
from lapbench.tracking.tracklets import clean
from lapbench.video.recordings import Recording

# One more instrument of a kind is believed once it has been in view with the others for this share of their time, or
# this long, or if the pictures show a second port that raises the mean log likelihood by this much.
TOGETHER_SHARE, TOGETHER_S, SECOND_PORT = 0.05, 20.0, 0.25
# The directions in so long a stretch count as one observation. Geometry alone is wrong for seconds on end.
PICTURES_S, GEOMETRY_S = 0.3, 2.0
SAME_PORT_RAD = np.radians(45)


def _instruments(
    boxes: pd.DataFrame, likelihoods: np.ndarray, most: int, step_s: float, has_pixels: bool
) -> pd.DataFrame:
    """One kind's boxes with their `slot`, and the direction of its `port`."""
    rank = boxes.groupby("frame").cumcount().to_numpy()
    together = np.bincount(rank)
    count = min(most, 1 + int((together[1:] > min(TOGETHER_SHARE * together[0], TOGETHER_S / step_s)).sum()))
    boxes, likelihoods = boxes[rank < count], likelihoods[rank < count]
    ports, fit = find_ports(likelihoods, boxes["frame"], count)
    if has_pixels and count == 1 < most and len(boxes) * step_s > TOGETHER_S:
        two, better = find_ports(likelihoods, boxes["frame"], 2)
        ports = two if better - fit > SECOND_PORT else ports
    weight = min(1, step_s / (PICTURES_S if has_pixels else GEOMETRY_S))
    slots = assign_slots(boxes, weight * likelihoods[:, ports]) if len(ports) > 1 else np.zeros(len(boxes), int)
    return boxes.assign(slot=slots, port=PORT_ANGLES[ports][slots])


def _replaced(boxes: pd.DataFrame) -> pd.Series:
    """Whether, since a box's instrument was last seen, another has been in its port."""
    replaced, tracks = pd.Series(False, boxes.index), [rows for _, rows in boxes.groupby("track")]
    for own in tracks:
        for other in tracks:
            same_way = np.cos(own["port"].iloc[0] - other["port"].iloc[0]) > np.cos(SAME_PORT_RAD)
            if same_way and own["frame"].isin(other["frame"]).sum() <= TOGETHER_SHARE * min(len(own), len(other)):
                replaced[own.index[1:]] |= np.diff(np.searchsorted(other["frame"], own["frame"])) > 1
    return replaced


def link_by_port(params: PortParams, table: pd.DataFrame, pixels: Recording | Directions | None) -> pd.DataFrame:
    """`track` lasts for the operation, `track_in_body` while the tool stays in, `track_in_view` while it shows."""

    def count_of(tool: str) -> int:
        return params.counts.get(tool, params.other_count)

    step_s = float(np.nan_to_num(usual_step_s(looked_at(table)["time_s"].to_numpy()), nan=1.0))
    boxes = present(table).reset_index(drop=True)
    if boxes.empty or (boxes := clean(boxes, step_s, params, count_of)).empty:
        return boxes.assign(track=0, track_in_body=0, track_in_view=0)
    likelihoods = port_likelihoods(boxes, Directions.of(table, pixels) if isinstance(pixels, Recording) else pixels)
    boxes = pd.concat(
        _instruments(boxes.iloc[rows], likelihoods[rows], count_of(tool), step_s, pixels is not None)
        for tool, rows in boxes.groupby("tool").indices.items()
    ).sort_index()
    boxes = boxes.sort_values("frame", kind="stable")
    boxes["track"] = boxes.groupby(["tool", "slot"], sort=False).ngroup() + 1
    unseen_s = boxes.groupby("track")["time_s"].diff() - step_s
    left_view = unseen_s > max(params.view_gap_s, step_s / 2)
    left_body = left_view & ((unseen_s > params.body_gap_s) | _replaced(boxes))
    for column, left in (("track_in_body", left_body), ("track_in_view", left_view)):
        boxes[column] = boxes.groupby(["track", left.groupby(boxes["track"]).cumsum()], sort=False).ngroup() + 1
    return boxes
