"""What the APMs need to know of a case's pictures besides the instruments. Points are complex numbers x + iy."""

import json
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.files import atomic
from lapbench.core.opencv import cv2
from lapbench.scene.camera import CameraFollower, CameraParams, Cover, Similarity
from lapbench.scene.status import Look, Status, StatusParams, frozen_spells, look_at, picture_change, settle
from lapbench.scene.stereo import holds_two_views
from lapbench.scene.view import View, find_view, lit_mask, outline

# What changes slowly, the outline of the view and the status, is looked at this often.
LOOK_EVERY_S = 0.19
# The first so many pictures with a signal are tested for being stereo.
STEREO_LOOKS = 9
# The border's edge, which does not move with anything, is this wide in working pixels.
EDGE_PX = 3
UNKNOWN_MOTION = Similarity(complex(np.nan, np.nan), complex(np.nan, np.nan))


@dataclass(frozen=True)
class Scene:
    """Lengths are in pixels of the recording."""

    view: View
    frames: pd.DataFrame
    """A row for each frame that was followed, in order.

    `frame` and `time_s`; `sampled` if the detector saw it; its `status`; and `turn` and `shift`, such that tissue at z,
    from the view's centre, in the frame before is now at turn·z + shift. Both are NaN where that is not known.
    """

    def save(self, path: Path) -> None:
        """Writes one Parquet file."""
        table = self.frames.drop(columns=["turn", "shift"])
        for name in ("turn", "shift"):
            table[f"{name}_x"] = self.frames[name].to_numpy().real
            table[f"{name}_y"] = self.frames[name].to_numpy().imag
        view = self.view
        table.attrs["view"] = json.dumps([view.centre.real, view.centre.imag, view.diameter, view.circular])
        with atomic(path) as partial:
            table.to_parquet(partial)

    @classmethod
    def load(cls, path: Path) -> "Scene":
        """Reads what `save` wrote."""
        table = pd.read_parquet(path)
        x, y, diameter, circular = json.loads(table.attrs.pop("view"))
        for name in ("turn", "shift"):
            table[name] = table.pop(f"{name}_x") + 1j * table.pop(f"{name}_y")
        return cls(View(complex(x, y), diameter, circular), table)


class Observer:
    """Is shown a recording's frames in order, at working size, and makes its `Scene`."""

    def __init__(self, status: StatusParams, camera: CameraParams) -> None:
        self._params = status
        self._camera = CameraFollower(camera)
        self._bridge_s = camera.bridge_s
        self._rows = array("d")
        self._looks: list[Look] = []
        self._looked_s: list[float] = []
        self._stereo: list[bool] = []
        self._total = np.zeros(1, np.float32)
        self._grey: np.ndarray | None = None
        self.lit = np.empty(0, np.uint8)
        """(height, width) uint8, 255 inside the view of the latest frame."""

    @property
    def is_stereo(self) -> bool:
        """Whether most of the first pictures hold two views."""
        return sum(self._stereo) > max(len(self._stereo), STEREO_LOOKS // 2) / 2

    def _look(self, image: np.ndarray, time_s: float) -> None:
        look = look_at(image, self._params)
        self._looks.append(look)
        self._looked_s.append(time_s)
        self.lit = lit_mask(image.shape[:2], outline(image), EDGE_PX)
        if look.status != Status.NO_SIGNAL:
            self._total = self._total + image
            if len(self._stereo) < STEREO_LOOKS:
                self._stereo.append(holds_two_views(image))

    def see(
        self, image: np.ndarray, frame: int, time_s: float, sampled: bool, covers: Sequence[Cover]
    ) -> Similarity | None:
        """Returns the tissue's motion into this (height, width, 3) uint8 RGB picture, if that can be told.

        `covers` are the instruments in the frame before.
        """
        if not self._looks or time_s - self._looked_s[-1] >= LOOK_EVERY_S:
            self._look(image, time_s)
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        change = np.inf if self._grey is None else picture_change(self._grey, grey)
        self._grey = grey
        found = self._camera.see(image, grey, time_s, self.lit, covers)
        motion = found or UNKNOWN_MOTION
        turn = motion.turn
        self._rows.extend((frame, time_s, sampled, change, turn.real, turn.imag, motion.shift.real, motion.shift.imag))
        return found

    def scene(self, scale: float, boxes: pd.DataFrame) -> Scene:
        """`scale` is the working pixels to one of the recording's. `boxes` has the `frame` and `centre` of each box.

        A table whose boxes move over a still picture describes its own motion, so such a picture is not called frozen.
        """
        frame, time_s, sampled, change, *motion = np.reshape(self._rows, (-1, 8)).T
        view = find_view(self._total + np.zeros((*self.lit.shape, 3), np.float32), scale)
        looked_s = np.array(self._looked_s)
        nearest = np.rint(np.interp(time_s, looked_s, np.arange(len(looked_s)))).astype(int)
        status = settle(looked_s, self._looks, self._params)[nearest]
        for spell in frozen_spells(time_s, change, self._params):
            within = boxes[boxes["frame"].between(frame[spell.start], frame[spell.stop - 1])]
            if not _boxes_travel(within, view):
                status[spell] = np.where(status[spell] == Status.INSIDE, Status.FROZEN.value, status[spell])
        inside = status == Status.INSIDE
        known = np.where(inside & np.roll(inside, 1), 1, np.nan)
        turn = _bridged(time_s, motion[0] + 1j * motion[1], self._bridge_s)
        centre = view.centre * scale - (0.5 + 0.5j)
        shift = (_bridged(time_s, motion[2] + 1j * motion[3], self._bridge_s) + (turn - 1) * centre) / scale
        frames = pd.DataFrame({"frame": frame.astype(int), "time_s": time_s, "sampled": sampled > 0, "status": status})
        return Scene(view, frames.assign(turn=turn * known, shift=shift * known))


def _bridged(times_s: np.ndarray, values: np.ndarray, bridge_s: float) -> np.ndarray:
    """Fills brief runs of NaN from their neighbours.

    The camera is mostly lost for a frame or two while an instrument jerks the tissue, which is when its tip is fastest.
    """
    known = ~np.isnan(values)
    if not known.any():
        return values
    known_s = pd.Series(times_s).where(known)
    is_brief = (known_s.bfill() - known_s.ffill()).to_numpy() <= bridge_s
    return np.where(is_brief, np.interp(times_s, times_s[known], values[known]), values)


def _boxes_travel(boxes: pd.DataFrame, view: View) -> bool:
    """Whether boxes lie, more often than a detector's slips would, away from all boxes of the first frame."""
    if boxes.empty:
        return False
    first = boxes.loc[boxes["frame"] == boxes["frame"].min(), "centre"].to_numpy()
    distances = np.abs(boxes["centre"].to_numpy()[:, None] - first).min(1)
    return bool((distances > 0.005 * view.diameter).mean() > 0.25)
