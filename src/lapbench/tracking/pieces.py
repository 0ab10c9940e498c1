"""Counts the instruments of one kind, and cuts their boxes into pieces that each surely show one instrument.

All functions take one kind's boxes in order of frame and falling support, with their tracklets in `chain`.
"""

import numpy as np
import pandas as pd

from lapbench.data.boxes import BOX
from lapbench.data.overlap import paired_iou
from lapbench.tracking.geometry import doubled
from lapbench.tracking.port_settings import PortParams

# A tracklet may overlap the one that it takes over from in so many frames.
MOST_HANDOVER = 3


def _positions(boxes: pd.DataFrame) -> pd.Series:
    return pd.Series(np.unique(boxes["frame"], return_inverse=True)[1], boxes.index)


def spans_of(boxes: pd.DataFrame, pieces: pd.Series) -> pd.DataFrame:
    """By piece: the positions `start` and `stop`, as in a slice, among the frames that hold any of `boxes`."""
    position = _positions(boxes).groupby(pieces)
    return pd.DataFrame({"start": position.min(), "stop": position.max() + 1})


def count_instruments(boxes: pd.DataFrame, most: int, step_s: float, params: PortParams) -> int:
    """One more instrument is believed once it has been in view together with the others for long enough."""
    frames_with_at_least = np.bincount(boxes.groupby("frame").cumcount())
    enough = min(params.together_share * frames_with_at_least[0], params.together_s / step_s)
    return min(most, 1 + int((frames_with_at_least[1:] > enough).sum()))


def fitting_tracklets(boxes: pd.DataFrame, count: int) -> pd.Series:
    """Whether each box finds room, if only `count` tracklets may overlap in time. The best supported go first.

    A tracklet that takes over from another may overlap it briefly. It then loses only the boxes at that end.
    """
    spans = spans_of(boxes, boxes["chain"])
    strongest_first = boxes.groupby("chain")["support"].sum().sort_values(ascending=False, kind="stable").index
    in_view = np.zeros(spans["stop"].max(), int)
    admitted = {}
    for chain, start, stop in spans.loc[strongest_first].itertuples():
        free = start + np.flatnonzero(in_view[start:stop] < count)
        if len(free) >= max(1, stop - start - MOST_HANDOVER, (stop - start + 1) / 2) and np.ptp(free) == len(free) - 1:
            in_view[free] += 1
            admitted[chain] = (free[0], free[-1])
    first, last = pd.DataFrame(admitted, index=["first", "last"]).T.reindex(boxes["chain"]).to_numpy(float).T
    return _positions(boxes).between(first, last)


def _has_neighbour(boxes: pd.DataFrame, count: int) -> np.ndarray:
    """Whether another box of its frame is near enough to be mistaken for each box."""
    surroundings = doubled(boxes[BOX].to_numpy())
    frames = boxes["frame"].to_numpy()
    near = np.zeros(len(boxes), bool)
    for shift in range(1, count):
        touching = (frames[shift:] == frames[:-shift]) & (paired_iou(surroundings[shift:], surroundings[:-shift]) > 0)
        near[shift:] |= touching
        near[:-shift] |= touching
    return near


def _numbered(boxes: pd.DataFrame, starts_piece: pd.Series) -> pd.Series:
    return boxes.groupby(["chain", starts_piece.groupby(boxes["chain"]).cumsum()], sort=False).ngroup()


def cut_where_unsure(boxes: pd.DataFrame, count: int, params: PortParams) -> pd.Series:
    """Each box's piece, for tracklets that were linked by overlap. No frame may hold more than `count` boxes.

    Overlap proves nothing across a long step or where two boxes meet, so the tracklets are cut there.
    """
    chains = boxes["chain"]
    near = pd.Series(_has_neighbour(boxes, count), boxes.index)
    starts_piece = near | near.groupby(chains).shift(fill_value=False)
    starts_piece |= boxes["time_s"].groupby(chains).diff() > params.missed_s

    # A piece may also not bridge a frame in which the other pieces take all the slots.
    spans = spans_of(boxes, _numbered(boxes, starts_piece))
    changes = np.bincount(spans["start"], minlength=spans["stop"].max() + 1) - np.bincount(spans["stop"])
    overfull_before = np.append(0, np.cumsum(np.cumsum(changes) > count))
    position = _positions(boxes)
    previous = position.groupby(chains).shift().fillna(position).astype(int)
    starts_piece |= overfull_before[position] > overfull_before[previous + 1]
    return _numbered(boxes, starts_piece)
