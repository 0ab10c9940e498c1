"""Feeds a case to a tracker that works frame by frame."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, looked_at, present, usual_step_s
from lapbench.tracking.protocol import UNLINKED
from lapbench.video.recordings import Recording


@dataclass(frozen=True)
class Detections:
    """One frame's boxes (n, 4), scores (n,) and tool numbers (n,)."""

    boxes: np.ndarray
    scores: np.ndarray
    tools: np.ndarray


class OnlineTracker(Protocol):
    def update(self, found: Detections, image: np.ndarray | None) -> np.ndarray:
        """Takes the next frame, with its RGB picture if there is one. Returns each detection's identity or UNLINKED."""


NOTHING = Detections(np.empty((0, 4)), np.empty(0), np.empty(0, int))


def step_of(table: pd.DataFrame) -> float:
    """The usual time between one case's frames, in seconds. With a single frame it is 1."""
    return float(np.nan_to_num(usual_step_s(looked_at(table)["time_s"].to_numpy()), nan=1.0))


def _images(frames: pd.DataFrame, recording: Recording | None) -> Iterator[np.ndarray | None]:
    """The picture of each frame. Where damage has lost one, the next stands in for it, or at the end the last."""
    pictures = recording.frames_at(frames["frame"], frames[["width", "height"]].iloc[0]) if recording else iter(())
    picture = next(pictures, None)
    for index in frames["frame"]:
        if picture is not None and picture.index < index:
            picture = next(pictures, picture)
        yield None if picture is None else picture.image


def link_online(
    start: Callable[[int], OnlineTracker], buffer_s: float, table: pd.DataFrame, recording: Recording | None
) -> pd.DataFrame:
    """One case's linked boxes. `start` makes a tracker that keeps a lost track for the given number of frames."""
    frames = looked_at(table)
    boxes = present(table).sort_values("frame", kind="stable")
    corners = boxes[BOX].to_numpy()
    tools = pd.factorize(boxes["tool"], sort=True)[0]
    scores = boxes["score"].fillna(0).to_numpy() if "score" in boxes else np.ones(len(boxes))
    first_rows = np.append(np.searchsorted(boxes["frame"], frames["frame"]), len(boxes))

    step_s = step_of(table)
    buffer_frames = max(1, round(buffer_s / step_s))
    # Frames that nobody looked at must still age the tracks.
    skipped = np.floor(frames["time_s"].diff().fillna(np.inf) / step_s + 0.25).to_numpy() - 1
    starts_anew = skipped > buffer_frames
    if "run" in frames:
        starts_anew |= (frames["run"].diff() != 0).to_numpy()

    images = _images(frames, recording)
    identities = np.full(len(boxes), UNLINKED)
    for position, anew in enumerate(progress(list(starts_anew), f"Tracking in {frames['case'].iloc[0]}")):
        if anew:
            tracker = start(buffer_frames)
        else:
            for _ in range(int(skipped[position])):
                tracker.update(NOTHING, None)
        rows = slice(first_rows[position], first_rows[position + 1])
        identities[rows] = tracker.update(Detections(corners[rows], scores[rows], tools[rows]), next(images))

    # A tracker's numbers hold only for one tool, and until it starts anew.
    sequence = np.repeat(np.cumsum(starts_anew), np.diff(first_rows))
    is_linked = identities != UNLINKED
    linked = boxes[is_linked]
    keys = [sequence[is_linked], tools[is_linked], identities[is_linked]]
    return linked.assign(track=pd.MultiIndex.from_arrays(keys).factorize()[0] + 1 if len(linked) else 0)
