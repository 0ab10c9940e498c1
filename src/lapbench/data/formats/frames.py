"""Turns what any reader found into one box table, on the footage's clock and in its pixels."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import Problems, UserError, some
from lapbench.core.naming import are_copies, footage_names
from lapbench.data.boxes import BOX, COLUMNS, FRAME, IDENTITIES, KEY, OPTIONAL
from lapbench.data.clocks import frame_times_s, in_shown_pixels
from lapbench.data.formats.interface import Box, LabelledFrame, Reading
from lapbench.video.recordings import Recording

BOX_FIELDS = [field.name for field in fields(Box)]
# The rates at which people cut stills from a video, and how long it must be for a count of stills to betray one.
USUAL_STILL_RATES = (2, 5, 10)
TELLING_DURATION_S = 5
# Formats round differently, and some count pixels from 1.
SAME_BOX_PX = 1.01


def read_each(files: Iterable[Path], read: Callable[[Path], list[LabelledFrame]]) -> list[LabelledFrame]:
    """Reads every file, and raises with the problems of all of them."""
    problems = Problems()
    frames = []
    for file in files:
        with problems.gather():
            frames += read(file)
    problems.raise_any()
    return frames


def _check_frame(frame: LabelledFrame) -> None:
    if min(frame.size) < 1 or not 0 <= frame.frame < 2**53:
        raise UserError(f"{frame.origin}: gives frame {frame.frame} a size of {frame.size[0]}×{frame.size[1]} pixels")
    for box in frame.boxes:
        if not box.tool:
            raise UserError(f"{frame.origin}: a box on frame {frame.frame} has no tool")
        if not (math.isfinite(box.x1 + box.y1 + box.x2 + box.y2) and box.x1 <= box.x2 and box.y1 <= box.y2):
            raise UserError(f"{frame.origin}: a box on frame {frame.frame} ends before it begins, or is not numbers")
        if box.score is not None and not 0 <= box.score <= 1:
            raise UserError(f"{frame.origin}: a box on frame {frame.frame} has a score that is not between 0 and 1")
    tracks = [box.track for box in frame.boxes if box.track is not None]
    if len(set(tracks)) < len(tracks):
        raise UserError(f"{frame.origin}: one track has two boxes on frame {frame.frame}")


def _agree(first: LabelledFrame, second: LabelledFrame) -> bool:
    if len(first.boxes) != len(second.boxes):
        return False
    return all(
        any(
            box.tool == other.tool and np.allclose(box.corners, other.corners, 0, SAME_BOX_PX) for other in second.boxes
        )
        for box in first.boxes
    )


def distinct(frames: Sequence[LabelledFrame], reading: Reading) -> list[LabelledFrame]:
    """Each frame once, under the footage's name for its case. Refuses a frame that is labelled in two ways."""
    names = footage_names({frame.case for frame in frames}, reading.recordings)
    kept: dict[tuple[str, int], LabelledFrame] = {}
    copies = []
    problems = Problems()
    for frame in sorted(frames, key=lambda frame: frame.origin.stem):
        frame = replace(frame, case=names[frame.case])
        with problems.gather():
            _check_frame(frame)
        first = kept.setdefault((frame.case, frame.frame), frame)
        recording = reading.recordings.get(frame.case)
        # An augmented copy is turned or flipped, so its boxes fit its own picture and no video.
        if first is not frame and are_copies(first.origin, frame.origin) and (recording is None or recording.stills):
            copies.append(frame.origin.name)
        elif not _agree(first, frame):
            problems.add(
                f"{frame.origin} and {first.origin}: give frame {frame.frame} of {frame.case} other boxes; keep one"
            )
    problems.raise_any()
    reading.account.left_out(reading.root, "labels of further copies of pictures", copies)
    return list(kept.values())


def to_table(frames: Sequence[LabelledFrame], stills_fps: float) -> pd.DataFrame:
    """A box table whose times are the frame numbers over their rate."""
    rows = []
    for each in frames:
        frame = (each.case, each.frame, each.frame / (each.fps or stills_fps), *each.size)
        boxes = [tuple(getattr(box, name) for name in BOX_FIELDS) for box in each.boxes]
        rows += [frame + box for box in boxes or [(np.nan,) * len(BOX_FIELDS)]]
    table = pd.DataFrame(rows, columns=[*FRAME, *BOX_FIELDS])
    table = table.astype(dict.fromkeys([*BOX, "score", "tip_x", "tip_y"], float) | {"tool": object})
    table = table.astype(dict.fromkeys(IDENTITIES.values(), "Int64"))
    stated = [name for name in OPTIONAL if name in table and table[name].notna().any()]
    return table[[*COLUMNS, *stated]].sort_values(KEY, kind="stable", ignore_index=True)


def _likely_still_rate(numbers: Sequence[int], duration_s: float) -> int | None:
    """The rate at which pictures with these numbers could have been cut from the whole of a video."""
    first = min(1, *numbers)
    if len(numbers) > 1 and max(numbers) - first < duration_s:
        return 1
    if duration_s >= TELLING_DURATION_S and len(numbers) == max(numbers) - first + 1:
        return next((rate for rate in USUAL_STILL_RATES if abs(len(numbers) - rate * duration_s) <= 1.5), None)
    return None


def _as_video_frames(frames: Sequence[LabelledFrame], video: Recording, reading: Reading) -> list[LabelledFrame]:
    """One case's labels, numbered as the video's frames."""
    timing = video.timing()
    video_fps = len(timing.times_s) / timing.duration_s
    numbers = [frame.frame for frame in frames]
    if reading.stated_fps is None:
        is_sure = any(frame.counts_frames or any(box.track is not None for box in frame.boxes) for frame in frames)
        rate = None if is_sure else _likely_still_rate(numbers, timing.duration_s)
        if rate and video_fps > 1.5 * rate:
            raise UserError(
                f"{frames[0].origin}: the pictures' numbers, {min(numbers)} to {max(numbers)}, could count the frames "
                f"of {video.path}, or pictures taken {rate} a second. Say which to `lapbench convert`, with "
                f"--stills-fps {video_fps:.4g} or --stills-fps {rate}. Add --first-number 1 if the video's first "
                "picture is number 1"
            )
    shifted = [replace(frame, frame=frame.frame - reading.first_number) for frame in frames]
    if min(numbers) < reading.first_number:
        raise UserError(f"{frames[0].origin}: has a picture {min(numbers)}, so the first is not {reading.first_number}")
    if reading.stated_fps is None or math.isclose(reading.stated_fps, video_fps, rel_tol=0.002):
        return shifted
    renumbered = []
    for frame in shifted:
        time_s = frame.frame / reading.stated_fps
        if time_s >= timing.duration_s:
            raise UserError(
                f"{frame.origin}: would be at {time_s:g} s, but {video.path} ends at {timing.duration_s:g} s; "
                "add --first-number 1 if the video's first picture is number 1"
            )
        renumbered.append(replace(frame, frame=int(np.nanargmin(np.abs(timing.times_s - time_s)))))
    if len({frame.frame for frame in renumbered}) < len(renumbered):
        raise UserError(f"{video.path}: has fewer than {reading.stated_fps:g} frames a second")
    return renumbered


def _case_table(frames: Sequence[LabelledFrame], reading: Reading) -> pd.DataFrame:
    case = frames[0].case
    recording = reading.recordings.get(case)
    if recording is None:
        return to_table(frames, reading.stills_fps)
    absent = [frame for frame in frames if recording.stills and frame.frame not in recording.stills]
    if absent:
        raise UserError(
            f"{absent[0].origin}: case {case} has boxes but no image for frame {some(f.frame for f in absent)}"
        )
    table = to_table(frames if recording.stills else _as_video_frames(frames, recording, reading), reading.stills_fps)
    table["time_s"] = frame_times_s(table["frame"], recording, frames[0].origin)
    lost = table["time_s"].isna()
    reading.account.left_out(recording.path, "labelled frames that damage has cost", table.loc[lost, "frame"].unique())
    return in_shown_pixels(table[~lost], recording, frames[0].origin)


def on_footage(frames: Sequence[LabelledFrame], reading: Reading) -> list[pd.DataFrame]:
    """A box table for each case of `distinct` frames, held against the case's footage if there is any."""
    by_case = defaultdict(list)
    for frame in frames:
        by_case[frame.case].append(frame)
    tables = {}
    for case in sorted(by_case):
        with reading.problems.gather():
            tables[case] = _case_table(by_case[case], reading)
        if case not in tables:
            tables[case] = to_table(by_case[case], reading.stills_fps)
    return list(tables.values())
