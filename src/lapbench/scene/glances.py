"""The small pictures in which the tissue and the shafts are measured, and what was found of each box in them."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lapbench.scene.view import lit_mask, outline, shrink
from lapbench.video.frames import Frame

# Of the frames that have boxes, one is glanced at in each slot. The camera's motion is slower than that.
SLOT_S = 0.1
# Where those are far apart, the tissue is followed this often in the frames between, across gaps of up to this long.
FOLLOW_S, BRIDGE_S = 0.12, 2.0
MOST_BOXES = 6


def slot_of(time_s: ArrayLike) -> np.ndarray:
    return np.floor(np.divide(time_s, SLOT_S) + 0.5001)


@dataclass(frozen=True)
class Glance:
    index: int
    time_s: float
    sampled: bool
    """Whether tools were looked for in this frame."""
    image: np.ndarray
    scale: float
    """Its pixels per pixel of the frame."""

    @classmethod
    def at(cls, frame: Frame, sampled: bool = True) -> "Glance":
        return cls(frame.index, frame.time_s, sampled, *shrink(frame.image))

    @cached_property
    def _outline(self) -> np.ndarray:
        return outline(self.image)

    def lit(self, margin: int) -> np.ndarray:
        return lit_mask(self.image.shape[:2], self._outline, margin)


def glances(frames: Iterable[tuple[Frame, bool]]) -> Iterator[tuple[Frame, bool, Glance | None]]:
    """Takes frames with whether they are sampled, and adds a glance at those where one is due."""
    slot, last_s = None, np.inf
    for frame, sampled in frames:
        if sampled:
            due, slot = slot != (own := slot_of(frame.time_s)), own
        else:
            due = frame.time_s - last_s >= FOLLOW_S
        last_s = frame.time_s if due else last_s
        yield frame, sampled, Glance.at(frame, sampled) if due else None


def measurable(boxes: np.ndarray) -> np.ndarray:
    """The first few of (n, 4) boxes that have an area, each once."""
    return np.reshape(
        list(dict.fromkeys(map(tuple, boxes[(boxes[:, 2:] > boxes[:, :2]).all(1)])))[:MOST_BOXES], (-1, 4)
    )


class Notes:
    """Numbers for each of some boxes, found again by frame and corners, whatever a tracker did to the table."""

    def __init__(self, count: int) -> None:
        self._keys, self._values, self._count = array("d"), array("f"), count

    def add(self, frame: int, box: np.ndarray, values: Iterable[float]) -> None:
        self._keys.extend((frame, *box))
        self._values.extend(values)

    def of(self, boxes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The (notes, count) values, and for each box the row that is its own, or −1."""
        keys = pd.DataFrame(np.reshape(self._keys, (-1, 5)), columns=["frame", "x1", "y1", "x2", "y2"])
        rows = boxes[keys.columns].astype(float).merge(keys.reset_index(), how="left")["index"]
        return np.reshape(self._values, (-1, self._count)), rows.fillna(-1).to_numpy(int)
