"""Runs a tracker over a box table."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.params import RunParams
from lapbench.core.progress import progress, say
from lapbench.data.boxes import BOX, looked_at, present, usual_step_s, with_empty_frames
from lapbench.tracking.protocol import UNLINKED, ByteTrackParams, Detections, Method, TrackerParams, UniTrackParams
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording

NOTHING = Detections(np.empty((0, 4)), np.empty(0), np.empty(0, int))


def make_method(name: str, params: TrackerParams, run: RunParams) -> Method:
    if isinstance(params, UniTrackParams):
        from lapbench.nets.hardware import set_up
        from lapbench.tracking.appearance import Appearance
        from lapbench.tracking.unitrack import UniTrack

        appearance = Appearance(params.weights, params.side, set_up(run))
        return Method(name, lambda buffer, _: UniTrack(params, appearance, buffer), "required", params.buffer_s)
    from lapbench.tracking.stock import StockTracker

    assert isinstance(params, ByteTrackParams)
    pixels = "optional" if getattr(params, "camera", None) else "unused"
    return Method(name, partial(StockTracker, params), pixels, params.buffer_s)  # type: ignore[arg-type]


def _link_case(table: pd.DataFrame, method: Method, recording: Recording | None) -> pd.DataFrame:
    frames = looked_at(table)
    boxes = present(table).query("x2 > x1 and y2 > y1").sort_values("frame", kind="stable")
    corners, tools = boxes[BOX].to_numpy(), pd.factorize(boxes["tool"], sort=True)[0]
    scores = boxes["score"].to_numpy() if "score" in boxes else np.ones(len(boxes))
    bounds = np.append(np.searchsorted(boxes["frame"], frames["frame"]), len(boxes))
    step_s = np.nan_to_num(usual_step_s(frames["time_s"].to_numpy()), nan=1.0)
    buffer_frames = max(1, round(method.buffer_s / step_s))
    # Frames that nobody looked at must still age the tracks.
    skipped = np.floor(frames["time_s"].diff().fillna(np.inf) / step_s + 0.25).to_numpy() - 1
    restart = (skipped > buffer_frames) | (frames["run"].diff() != 0 if "run" in frames else False)
    pictures: Iterator[Frame] | None = recording.frames_at(frames["frame"]) if recording else None
    identities, numbers = np.full(len(boxes), UNLINKED), {}  # type: ignore[var-annotated]
    size = (int(frames["height"].iloc[0]), int(frames["width"].iloc[0]))
    for at, fresh in enumerate(progress(list(restart), f"{method.name} on {frames['case'].iloc[0]}")):
        if fresh:
            tracker, start = method.start(buffer_frames, recording is not None), at
        else:
            for _ in range(int(skipped[at])):
                tracker.update(NOTHING, None)
        image = next(pictures).image if pictures else None
        if recording and image is not None and image.shape[:2] != size:
            raise UserError(f"{recording.path}: its frames are not {size[1]}×{size[0]}, as the box table says")
        rows = slice(bounds[at], bounds[at + 1])
        given = tracker.update(Detections(corners[rows], scores[rows], tools[rows]), image)
        identities[rows] = [
            UNLINKED if identity == UNLINKED else numbers.setdefault((start, tool, identity), len(numbers) + 1)
            for tool, identity in zip(tools[rows], given, strict=True)
        ]
    return with_empty_frames(boxes.assign(track=pd.array(identities, "Int64"))[identities != UNLINKED], frames)


def link(table: pd.DataFrame, method: Method, recordings: Mapping[str, Recording]) -> pd.DataFrame:
    """Adds `track`, from 1 in each case. Boxes keep the detector's coordinates; those left unlinked are dropped."""
    if method.pixels == "unused":
        recordings = {}
    elif not recordings:
        if method.pixels == "required":
            raise UserError(f"{method.name} compares appearance and needs the pixels; give --video")
        say(f"{method.name} has no pixels (--video), so it does not compensate for the camera's motion.")
    cases = [_link_case(rows, method, recordings.get(case)) for case, rows in table.groupby("case")]
    return pd.concat(cases, ignore_index=True) if cases else table.assign(track=pd.array([], "Int64"))
