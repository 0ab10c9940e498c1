"""One pass over a recording, in which its instruments and its camera are followed through every frame."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.data.boxes import BOX
from lapbench.motion.scene import Observer, Scene
from lapbench.scene.camera import Cover
from lapbench.scene.status import StatusParams
from lapbench.scene.view import WORKING_HEIGHT, shrink, working_size
from lapbench.tracking.alignment import WorkingFrame
from lapbench.tracking.echoes import find_echoes, without_echoes
from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.following import Follower
from lapbench.tracking.sightings import Sighting
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording

SIGHTING_COLUMNS = ["number", "row", "tracklet", "x", "y", "shaft_px", "shaft_deg", *BOX]
# A working pixel's centre has whole coordinates, where the box table's pixels begin at whole coordinates.
HALF_PIXEL = 0.5 + 0.5j


@dataclass(frozen=True)
class Shot:
    """A frame at working size. Many can wait in memory while the detector works."""

    index: int
    time_s: float
    image: np.ndarray
    sampled: bool
    """Whether instruments are looked for in it."""


def at_most(frames: Iterable[tuple[Frame, bool]], fps: float) -> Iterator[tuple[Frame, Shot]]:
    """Of frames marked as sampled or not, all sampled ones, and the others up to about `fps` a second."""
    last_s = -np.inf
    for frame, sampled in frames:
        if sampled or frame.time_s - last_s >= 0.8 / fps:
            last_s = frame.time_s
            yield frame, Shot(frame.index, frame.time_s, shrink(frame.image)[0], sampled)


@dataclass(frozen=True)
class Observations:
    """What a pass found, in pixels of the recording."""

    scene: Scene
    sightings: pd.DataFrame
    """`frame`, `tracklet`, the complex `anchor`, `shaft_px` and `shaft_deg`. `row` is the position of its box among
    those of the frame, or -1 with a box around the mask's end. `shaft_deg` is NaN only where there was no mask."""
    steps: pd.DataFrame
    """`frame`, `tracklet` and the complex `step`."""


class OnePass:
    """Is shown a recording's shots in order."""

    def __init__(self, recording: Recording, follow: FollowParams, status: StatusParams, lead_s: float) -> None:
        self._path = recording.path
        self._observer = Observer(status, follow.camera)
        self._follower = Follower(follow, lead_s)
        self._rows = array("d")
        self._number = -1
        self._echo = follow.echo
        self.size = recording.size()
        self.scale = WORKING_HEIGHT / min(self.size)

    def see(self, shot: Shot, covers: Sequence[Cover] = ()) -> WorkingFrame:
        """Follows the camera and the instruments into this shot. `covers` hide more of the frame before."""
        if shot.image.shape[1::-1] != working_size(self.size):
            raise UserError(f"{self._path}: frame {shot.index} has another shape than the first")
        covers = [*self._follower.covers, *covers]
        tissue = self._observer.see(shot.image, shot.index, shot.time_s, shot.sampled, covers)
        if self._observer.is_stereo:
            raise UserError(f"{self._path}: holds two views, as a stereo recorder writes; crop it to one of them")
        picture = WorkingFrame(shot.image, self._observer.lit)
        self._follower.advance(picture, shot.time_s, tissue)
        self._number += 1
        return picture

    def to_working(self, boxes: np.ndarray) -> np.ndarray:
        """(n, 4) boxes of the box table, at working size."""
        return boxes * self.scale - 0.5

    def sight(self, sightings: Sequence[Sighting], identities: Sequence[int] | None = None) -> None:
        """Takes the instruments in the latest shot. The arguments are those of `Follower.sight`."""
        for at, tracklet in self._follower.sight(sightings, identities).items():
            sighting = sightings[at]
            anchor = (sighting.anchor + HALF_PIXEL) / self.scale
            shape = sighting.shape
            shaft = (shape.shaft_px / self.scale, np.angle(shape.direction, deg=True) % 360) if shape else [np.nan] * 2
            box = (sighting.head_box() + 0.5) / self.scale if sighting.row is None else [np.nan] * 4
            row = -1 if sighting.row is None else sighting.row
            self._rows.extend((self._number, row, tracklet, anchor.real, anchor.imag, *shaft, *box))

    def finish(self, given_boxes: pd.DataFrame | None = None) -> Observations:
        """`given_boxes` are the user's own, which can show that a still picture is not a frozen one."""
        sightings = pd.DataFrame(np.reshape(self._rows, (-1, len(SIGHTING_COLUMNS))), columns=SIGHTING_COLUMNS)
        sightings = sightings.astype({"number": int, "row": int, "tracklet": int})
        sightings["anchor"] = sightings.pop("x") + 1j * sightings.pop("y")
        boxes = pd.DataFrame({"frame": [], "centre": []})
        if given_boxes is not None:
            centres = given_boxes[BOX].to_numpy(float) @ [0.5, 0.5j, 0.5, 0.5j]
            boxes = pd.DataFrame({"frame": given_boxes["frame"], "centre": centres})
        scene = self._observer.scene(self.scale, boxes)
        steps = self._follower.finish()
        at_working_size = sightings.assign(anchor=sightings["anchor"] * self.scale)
        originals = find_echoes(at_working_size, steps, scene.frames["shift"].to_numpy() * self.scale, self._echo)
        sightings = without_echoes(sightings, originals, second_choice=sightings["row"] < 0)
        steps = without_echoes(steps, originals, second_choice=steps["step"].isna())
        for table in (sightings, steps):
            table["frame"] = scene.frames["frame"].to_numpy()[table.pop("number")]
        return Observations(scene, sightings, steps.assign(step=steps["step"] / self.scale))
