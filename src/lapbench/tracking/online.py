"""Feeds a case to a tracker that works frame by frame."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, looked_at, present, usual_step_s
from lapbench.tracking.protocol import UNLINKED, Detections, OnlineTracker
from lapbench.video.recordings import Recording

NOTHING = Detections(np.empty((0, 4)), np.empty(0), np.empty(0, int))


def link_online(
    start: Callable[[int, bool], OnlineTracker], buffer_s: float, table: pd.DataFrame, recording: Recording | None
) -> pd.DataFrame:
    """`start` takes the number of frames for which a lost track is kept, and whether images will be given."""
    frames, boxes = looked_at(table), present(table).sort_values("frame", kind="stable")
    corners, tools = boxes[BOX].to_numpy(), pd.factorize(boxes["tool"], sort=True)[0]
    scores = boxes["score"].to_numpy() if "score" in boxes else np.ones(len(boxes))
    bounds = np.append(np.searchsorted(boxes["frame"], frames["frame"]), len(boxes))
    step_s = np.nan_to_num(usual_step_s(frames["time_s"].to_numpy()), nan=1.0)
    buffer_frames = max(1, round(buffer_s / step_s))
    # Frames that nobody looked at must still age the tracks.
    skipped = np.floor(frames["time_s"].diff().fillna(np.inf) / step_s + 0.25).to_numpy() - 1
    restart = (skipped > buffer_frames) | (frames["run"].diff() != 0 if "run" in frames else False)
    pictures = recording.frames_at(frames["frame"], frames[["width", "height"]].iloc[0]) if recording else None
    identities = np.full(len(boxes), UNLINKED)
    numbers: dict[tuple[int, int, int], int] = {}
    for at, fresh in enumerate(progress(list(restart), f"Tracking in {frames['case'].iloc[0]}")):
        if fresh:
            tracker, first = start(buffer_frames, recording is not None), at
        else:
            for _ in range(int(skipped[at])):
                tracker.update(NOTHING, None)
        rows = slice(bounds[at], bounds[at + 1])
        image = next(pictures).image if pictures else None
        given = tracker.update(Detections(corners[rows], scores[rows], tools[rows]), image)
        identities[rows] = [
            UNLINKED if identity == UNLINKED else numbers.setdefault((first, tool, identity), len(numbers) + 1)
            for tool, identity in zip(tools[rows], given, strict=True)
        ]
    return boxes.assign(track=identities)[identities != UNLINKED]
