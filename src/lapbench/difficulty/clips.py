"""The opening of an operation as small frames, counted from when the scope enters the body."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.difficulty.settings import FramesParams
from lapbench.scene.status import Status, StatusParams, look_at
from lapbench.video.frames import CLOCK_S, Frame, nearest
from lapbench.video.recordings import Recording


@dataclass(frozen=True)
class Sample:
    """One of the frames that a grader sees."""

    image: np.ndarray
    """(size, size, 3) uint8 RGB."""
    start_s: float
    """Where in the recording window 1 begins."""
    entry_found: bool
    """Whether that is where the scope was seen to enter."""


class _Windows:
    """Shrinks consecutive samples, and keeps each window free of frames from a later one."""

    def __init__(self, params: FramesParams, start_s: float, entry_found: bool) -> None:
        self.params = params
        self.count = 0
        self.last = Sample(np.zeros((params.size, params.size, 3), np.uint8), start_s, entry_found)

    def sample(self, frame: Frame) -> Sample:
        params = self.params
        window_end_s = self.last.start_s + (self.count // params.per_window + 1) * params.window_s
        self.count += 1
        # Across a hole in the footage, the nearest frame can lie in a later window. The last image then stays.
        if frame.time_s < window_end_s - 1e-9:
            small = cv2.resize(frame.image, (params.size, params.size), interpolation=cv2.INTER_AREA)
            self.last = replace(self.last, image=small)
        return self.last


def _from_entry(frames: Iterator[Frame], params: FramesParams, status: StatusParams, most: int) -> Iterator[Sample]:
    """If the scope is not seen inside the body in time, as in a box trainer, the recording counts from its start."""
    from_start = _Windows(params, 0.0, entry_found=False)
    held: list[Sample] = []
    for number, frame in enumerate(frames):
        time_s = number / params.fps
        if time_s > params.entry_within_s:
            yield from held
            yield from map(from_start.sample, chain([frame], frames))
            return
        stands_in_early = frame.time_s > time_s + 0.5 / params.fps + CLOCK_S
        if not stands_in_early and look_at(frame.image, status).status == Status.INSIDE:
            held.clear()
            yield from map(_Windows(params, time_s, entry_found=True).sample, chain([frame], frames))
            return
        if len(held) < most:
            held.append(from_start.sample(frame))
    yield from held


def samples(
    frames: Iterable[Frame], params: FramesParams, start_s: float | None, status: StatusParams | None
) -> Iterator[Sample]:
    """The samples of windows 1 to w_max, each as soon as its frame has come.

    They count from `start_s` or, if that is None, from the first sample that shows the inside of the body.
    """
    most = params.w_max * params.per_window
    if start_s is None and status and params.entry_within_s:
        return islice(_from_entry(nearest(frames, params.fps), params, status, most), most)
    offset_s = start_s or 0.0
    shifted = (replace(frame, time_s=frame.time_s - offset_s) for frame in frames)
    chosen = (replace(frame, time_s=frame.time_s + offset_s) for frame in nearest(shifted, params.fps))
    return islice(map(_Windows(params, offset_s, entry_found=False).sample, chosen), most)


def samples_of(
    recording: Recording, params: FramesParams, start_given: bool, status: StatusParams | None
) -> Iterator[Sample]:
    """A recording's samples. In an excluded interval, the nearest frame outside it stands in.

    `start_given` says that the recording's `start_s` holds even if it is 0.
    """
    whole = not (recording.start_s or recording.excluded_s)
    frames = filter(recording.counts, recording.every_frame(params.reader, params.fps if whole else None))
    return samples(frames, params, recording.start_s if start_given or recording.start_s else None, status)


def as_clip(taken: list[Sample], params: FramesParams) -> np.ndarray:
    """(windows × frames per window, size, size, 3) uint8 RGB, for the whole windows among the samples."""
    whole = taken[: len(taken) - len(taken) % params.per_window]
    return np.array([sample.image for sample in whole], np.uint8).reshape(-1, params.size, params.size, 3)


def read_clip(recording: Recording, params: FramesParams) -> np.ndarray:
    """A recording's whole windows from its `start_s`, as `as_clip` gives them."""
    return as_clip(list(samples_of(recording, params, start_given=True, status=None)), params)
