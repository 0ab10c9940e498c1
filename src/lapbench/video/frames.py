"""Frames by time, decoded forwards with PyAV."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import isfinite
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Interpolation

from lapbench.core.errors import UserError
from lapbench.core.progress import say
from lapbench.video.containers import SYNTHETIC_TAG as SYNTHETIC_TAG
from lapbench.video.containers import check_length, cut_short, demux, frame_step_s, is_mpeg_stream, open_video
from lapbench.video.containers import check_size as check_size
from lapbench.video.containers import is_synthetic as is_synthetic
from lapbench.video.damage import Damage, Hole
from lapbench.video.pictures import Layout, Picture
from lapbench.video.skipping import pictures

MAX_FPS = 1000
# Timestamps are rounded to the container's clock, which can be as coarse as a millisecond.
CLOCK_S = 1e-3
REORDER_DEPTH = 8


@dataclass(frozen=True)
class Frame:
    """One picture of a recording. Its pixels are converted when they are asked for, by any thread."""

    time_s: float
    """Seconds after the first frame."""
    index: int
    """Position among the source's frames, from 0. Frames that damage has cost are counted."""
    load: Callable[[], np.ndarray]
    _loaded: list[np.ndarray] = field(default_factory=list, init=False, repr=False, compare=False)

    @property
    def image(self) -> np.ndarray:
        """(height, width, 3) uint8: RGB, upright, square pixels."""
        if not self._loaded:  # In Python 3.11, `cached_property` would make all threads wait on one lock.
            self._loaded.append(self.load())
        return self._loaded[0]

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) of `image`."""
        if isinstance(self.load, Picture):
            return self.load.layout.size
        return self.image.shape[1], self.image.shape[0]

    def resized(self, size: tuple[int, int], grey: bool = False) -> np.ndarray:
        """The picture at `size`, (width, height), by area averaging: uint8 (height, width, 3), or (height, width)."""
        if isinstance(self.load, Picture):
            return self.load.convert(size, "gray" if grey else "rgb24", Interpolation.AREA)
        from lapbench.core.opencv import cv2, resize

        image = resize(self.image, size)
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if grey else image


def nearest(frames: Iterable[Frame], fps: float | None) -> Iterator[Frame]:
    """Sample n is the frame nearest to n/fps, up to the last frame's time. A frame can serve several samples."""
    if fps is None:
        yield from frames
        return
    if not (isfinite(fps) and 0 < fps <= MAX_FPS):
        raise UserError(f"fps must be above 0 and at most {MAX_FPS}, not {fps}")
    sample = 0
    before: Frame | None = None
    for frame in frames:
        while sample / fps <= frame.time_s + CLOCK_S:
            wanted_s = sample / fps
            if before is not None and wanted_s - before.time_s <= frame.time_s - wanted_s + 1e-9:
                yield before
            else:
                yield frame
            sample += 1
        before = frame


def describe_hole(path: Path, hole: Hole) -> str:
    """A sentence for the user."""
    return f"{path}: is damaged from {hole.start_s:.2f} s to {hole.end_s:.2f} s; that time is not measured."


@lru_cache(1024)
def _say_once(message: str) -> None:
    say(message)


@dataclass(frozen=True)
class Timing:
    """When a recording's frames are shown, by its packets."""

    times_s: np.ndarray
    """(frames,): seconds after the first frame, by index. NaN for a lost frame. Empty for stills."""
    duration_s: float
    """To the end of the last frame."""
    holes: list[Hole]
    notes: list[str]
    """A sentence for the user on each hole."""


def scan(path: Path) -> Timing:
    """Reads a video to its end without decoding it. Refuses one that is cut short, and finds most holes."""
    with open_video(path) as (container, stream):
        damage = Damage(stream)
        tick_s = float(stream.time_base or 1)
        starts_anywhere = is_mpeg_stream(container)
        stamps: list[tuple[float, bool]] = []
        try:
            for packet in damage.sound(demux(container, stream)):
                stamp = packet.pts if packet.pts is not None else packet.dts
                if stamp is not None and not packet.is_discard:
                    stamps.append((stamp * tick_s, packet.is_keyframe))
        except (av.FFmpegError, EOFError):
            raise cut_short(path, max(stamps)[0] - min(stamps)[0] if stamps else 0) from None
    if not stamps:
        raise UserError(f"{path}: holds no frames")
    first_key_s = next((stamp_s for stamp_s, is_key in stamps if is_key), None)
    if starts_anywhere and first_key_s is not None and not stamps[0][1]:
        stamps = [stamp for stamp in stamps if stamp[0] >= first_key_s]  # The others cannot be decoded.
    stamps.sort()
    check_length(path, stamps[-1][0] - stamps[0][0])
    indices = [damage.number(stamp_s, 0, is_key=is_key) for stamp_s, is_key in stamps]
    damage.finish()
    shown_s = {index: stamp[0] for index, stamp in zip(indices, stamps, strict=True) if index is not None}
    times_s = np.full(damage.frame_count, np.nan)
    times_s[list(shown_s)] = np.round(np.array(list(shown_s.values())) - damage.origin_s, 6)
    notes = [describe_hole(path, hole) for hole in damage.holes]
    for note in notes:
        _say_once(note)
    return Timing(times_s, damage.duration_s, damage.holes, notes)


def _stamped(
    container: InputContainer, stream: av.VideoStream, fps: float | None, damage: Damage
) -> Iterator[tuple[float, int, av.VideoFrame]]:
    """Pictures in display order, each after its timestamp and the number left out before it.

    AVI stamps pictures in decoding order, so the stamps are sorted.
    """
    step_s = frame_step_s(stream)
    tick_s = stream.time_base or 1
    waiting: deque[tuple[int, av.VideoFrame]] = deque()
    stamps_s: list[float] = []
    stamp_s = -step_s
    for skipped, picture in pictures(damage.sound(demux(container, stream)), stream, fps, damage.note_loss):
        stamp_s = stamp_s + step_s if picture.pts is None else float(picture.pts * tick_s)
        heapq.heappush(stamps_s, stamp_s)
        waiting.append((skipped, picture))
        if len(waiting) > REORDER_DEPTH:
            yield heapq.heappop(stamps_s), *waiting.popleft()
    while waiting:
        yield heapq.heappop(stamps_s), *waiting.popleft()


def decode(path: Path, fps: float | None = None, holes: list[Hole] | None = None) -> Iterator[Frame]:
    """Every sound frame of a video or, with `fps`, at least those that `nearest` takes at that rate.

    The holes of a damaged file are told to the user, and at the end added to `holes`.
    """
    with open_video(path) as (container, stream):
        stream.thread_type = "AUTO"
        damage = Damage(stream)
        layout: Layout | None = None
        time_s = 0.0
        try:
            for stamp_s, skipped, picture in _stamped(container, stream, fps, damage):
                known_holes = len(damage.holes)
                index = damage.number(stamp_s, skipped, is_key=picture.key_frame)
                if index is None or damage.origin_s is None:
                    continue
                if len(damage.holes) > known_holes:
                    _say_once(describe_hole(path, damage.holes[-1]))
                since_origin_s = stamp_s - damage.origin_s
                if layout is None:
                    layout = Layout.of(picture, stream)
                elif since_origin_s < time_s - CLOCK_S:
                    raise UserError(f"{path}: its timestamps run backwards at {time_s:.1f} s")
                elif since_origin_s <= time_s + 1e-6:
                    continue  # A second picture for the same instant is never shown.
                time_s = round(since_origin_s, 6)
                check_length(path, time_s)
                yield Frame(time_s, index, Picture(picture, layout))
        except (av.FFmpegError, EOFError):
            raise cut_short(path, time_s) from None
    if layout is None:
        raise UserError(f"{path}: holds no frames")
    damage.finish()
    for hole in damage.holes[-1:]:
        _say_once(describe_hole(path, hole))
    if holes is not None:
        holes += damage.holes
