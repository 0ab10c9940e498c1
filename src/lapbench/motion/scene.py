"""All that the corrected APMs need of a case's pixels, gathered in one pass. Points are complex numbers."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.core.opencv import cv2
from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, looked_at, present
from lapbench.scene.camera import motion_between, texture, tissue_mask
from lapbench.scene.glances import BRIDGE_S, Glance, Notes, glances, measurable
from lapbench.scene.shaft import find_shaft
from lapbench.scene.view import View, find_view
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording

SHAFT_EVERY_S = 0.25
# The inside of the body is red. A frame is outside it if it has under this share of the case's redness.
RED, OUTSIDE_SHARE = 0.1, 0.25


@dataclass(frozen=True)
class Scene:
    """Lengths are in pixels of the recording."""

    view: View
    frames: pd.DataFrame
    """For each frame of the tracks: `inside` the body, and `turn` and `shift`, such that tissue at z, from the view's
    centre, in the frame before is now at turn·z + shift. Both are NaN where that is not known."""
    boxes: pd.DataFrame
    """The tracked boxes, whether their shaft was `looked` for, and its `angle` and `shaft_px` if it was found."""


def _inside(redness: np.ndarray) -> np.ndarray:
    """Black frames have NaN. In footage that is nowhere red, colour says nothing."""
    typical = np.quantile(np.nan_to_num(redness), 0.9)
    return redness > (OUTSIDE_SHARE * typical if typical > RED else -np.inf)


def _between(times_s: np.ndarray, glanced_s: np.ndarray, turn: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The motion up to each glance, shared out over the frames as if it were steady. Rows are turn and shift."""

    def growth(log_turn: np.ndarray) -> np.ndarray:
        return np.divide(np.expm1(log_turn), log_turn, out=np.ones_like(log_turn), where=log_turn != 0)

    unknown = np.isnan(turn)
    log_turn = np.log(np.where(unknown, 1, turn))
    rates = (log_turn, np.where(unknown, 0, shift) / growth(log_turn), unknown)
    log_turn, drift, doubt = (
        np.diff(np.interp(times_s, glanced_s, np.cumsum(each), right=np.nan), prepend=np.nan) for each in rates
    )
    log_turn = np.nan_to_num(log_turn)
    return np.where(doubt == 0, [np.exp(log_turn), drift * growth(log_turn)], np.nan)


class Observer:
    """Is shown a case's glances in order. It needs boxes but no identities, so it can run before tracking."""

    def __init__(self) -> None:
        self._rows, self._shafts, self._scale = array("d"), Notes(2), 1.0
        self._boxes, self._angles = np.empty((0, 4)), np.empty(0)
        self._measured_s, self._total = -np.inf, np.zeros(1, np.float32)
        self._before: tuple[float, np.ndarray, np.ndarray] | None = None

    def _carried_angles(self, boxes: np.ndarray) -> np.ndarray:
        """Between two looks at the shafts, a box has the angle of the last one that it lies on."""
        if not len(self._boxes):
            return np.full(len(boxes), np.nan)
        apart = np.abs(boxes[:, None] - self._boxes).max(-1)
        near = apart.min(1) < (boxes[:, 2:] - boxes[:, :2]).max(1)
        return np.where(near, self._angles[apart.argmin(1)], np.nan)

    def see(self, glance: Glance, boxes: np.ndarray) -> None:
        """`boxes` are (n, 4), and count only if the glance is sampled."""
        image, lit, self._scale = glance.image, glance.lit(5), glance.scale
        red, green, blue, _ = cv2.mean(image, lit)
        redness = (red - max(green, blue)) / max(red, green, blue) if red + green + blue else np.nan
        if glance.sampled:
            boxes = measurable(boxes)
            self._boxes, self._angles = boxes, self._carried_angles(boxes)
            if glance.time_s - self._measured_s >= SHAFT_EVERY_S:
                self._measured_s, self._total = glance.time_s, self._total + image * (not np.isnan(redness))
                for at, box in enumerate(boxes):
                    found = find_shaft(image, lit, box * glance.scale)
                    self._angles[at], width = (found.angle, found.width) if found else (np.nan, np.nan)
                    self._shafts.add(glance.index, box, (self._angles[at], width / glance.scale))
        detail, before = texture(image, lit), self._before
        near = before and glance.time_s - before[0] <= BRIDGE_S
        turn, shift = (before and near and motion_between(before[1], detail, before[2])) or (np.nan, np.nan)
        self._rows.extend((glance.time_s, redness, turn.real, turn.imag, shift.real, shift.imag))
        tools = zip(self._boxes * glance.scale, self._angles, strict=True)
        self._before = (glance.time_s, detail, tissue_mask(image, lit, tools))

    def scene(self, tracks: pd.DataFrame) -> Scene:
        frames, boxes = looked_at(tracks), present(tracks).dropna(subset="track").reset_index(drop=True)
        # The border is darker than any tissue is on average.
        view = find_view(cv2.convertScaleAbs(self._total, alpha=120 / max(float(np.quantile(self._total, 0.9)), 1)))
        view = View(view.centre / self._scale, view.diameter / self._scale, view.circular)
        rows, times_s = np.reshape(self._rows, (-1, 6)), frames["time_s"].to_numpy()
        turn, shift = rows[:, 2:4] @ [1, 1j], rows[:, 4:] @ [1, 1j] / self._scale
        turn, shift = _between(times_s, rows[:, 0], turn, shift + (turn - 1) * complex(*view.centre))
        inside = _inside(rows[np.interp(times_s, rows[:, 0], range(len(rows))).round().astype(int), 1])
        known = np.where(inside & np.roll(inside, 1), 1, np.nan)
        values, own = self._shafts.of(boxes)
        angle, width = np.vstack([values, [np.nan, np.nan]])[own].T
        frames = frames.assign(inside=inside, turn=turn * known, shift=shift * known)
        return Scene(view, frames, boxes.assign(looked=own >= 0, angle=angle, shaft_px=width))


def _walk(recording: Recording, frames: pd.DataFrame) -> Iterator[tuple[Frame, bool]]:
    """The tracks' frames, and the others across each gap that is short enough to follow the tissue over.

    Times are the table's, which need not count from the same start as the recording's.
    """
    numbers, times_s, at = frames["frame"].to_numpy(), frames["time_s"].to_numpy(), 0
    for frame in recording.frames_at(numbers, frames[["width", "height"]].iloc[0], between=True):
        time_s = float(np.interp(frame.index, numbers[max(at - 1, 0) : at + 1], times_s[max(at - 1, 0) : at + 1]))
        if (sampled := frame.index == numbers[at]) or (at and times_s[at] - times_s[at - 1] <= BRIDGE_S):
            yield Frame(time_s, frame.index, frame.load), sampled
        at += sampled


def observe(tracks: pd.DataFrame, recording: Recording) -> Scene:
    frames, boxes, observer = looked_at(tracks), present(tracks).dropna(subset="track"), Observer()
    rows_of, corners = boxes.groupby("frame").indices, boxes[BOX].to_numpy()
    for _, _, glance in progress(
        glances(_walk(recording, frames)), f"Following the camera in {frames['case'].iloc[0]}"
    ):
        if glance:
            observer.see(glance, corners[rows_of.get(glance.index, [])])
    return observer.scene(tracks)
