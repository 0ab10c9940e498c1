"""Frames by time, decoded forwards with PyAV."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from math import isfinite
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from lapbench.core.errors import UserError
from lapbench.video.skipping import pictures

SYNTHETIC_TAG = "synthetic: made by the lapbench phantom"
MAX_FPS, MAX_SIDE, MAX_HOURS = 1000, 8192, 24
# Timestamps are rounded to the container's clock, which can be as coarse as a millisecond.
CLOCK_S = 1e-3
# A whole file may end this far short of the duration in its header.
SLACK_S = 0.5
REORDER_DEPTH = 8


@dataclass(frozen=True)
class Frame:
    time_s: float
    """Seconds after the first frame."""
    index: int
    """Position among the source's frames, from 0."""
    load: Callable[[], np.ndarray]

    @cached_property
    def image(self) -> np.ndarray:
        """(height, width, 3) uint8: RGB, upright, square pixels."""
        return self.load()


def nearest(frames: Iterable[Frame], fps: float | None) -> Iterator[Frame]:
    """Sample n is the frame nearest to n/fps, up to the last frame's time. A frame can serve several samples."""
    if fps is None:
        yield from frames
        return
    if not (isfinite(fps) and 0 < fps <= MAX_FPS):
        raise UserError(f"fps must be above 0 and at most {MAX_FPS}, not {fps}")
    sample, before = 0, None
    for frame in frames:
        while (wanted_s := sample / fps) <= frame.time_s + CLOCK_S:
            earlier = before is not None and wanted_s - before.time_s <= frame.time_s - wanted_s + 1e-9
            yield before if before and earlier else frame
            sample += 1
        before = frame


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise UserError(f"{path}: is {width}×{height} pixels, and the limit is {MAX_SIDE} on a side")


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    if not path.is_file():
        raise UserError(f"{path}: no such video file")
    try:
        # A playlist can pose as a video; the whitelist keeps it from reaching the network.
        container = av.open(str(path.resolve()), options={"protocol_whitelist": "file"}, metadata_errors="replace")
    except av.FFmpegError as error:
        raise UserError(f"{path}: cannot be read as a video ({error.strerror})") from None
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise UserError(f"{path}: holds no video that can be decoded")
        check_size(path, stream.width, stream.height)
        if (hours := (container.duration or 0) / av.time_base / 3600) > MAX_HOURS:
            raise UserError(f"{path}: lasts {hours:.0f} hours, and the limit is {MAX_HOURS}")
        yield container, stream


def is_synthetic(path: Path) -> bool:
    """Whether the phantom made this video. Anything without its tag counts as real."""
    with open_video(path) as (container, _):
        return SYNTHETIC_TAG in container.metadata.values()


def cut_short(path: Path, reached_s: float) -> UserError:
    return UserError(f"{path}: is damaged or cut short; it can be read only as far as {reached_s:.1f} s")


def packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The stream's packets. Raises EOFError if the file ends before its header says it does."""
    start_s = (container.start_time or 0) / av.time_base
    promised_s = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:  # FFmpeg shrinks a cut AVI's duration to fit the file.
        promised_s = float(stream.frames * stream.time_base)
    elif "matroska" not in container.format.name:  # Matroska's duration is an end time already.
        promised_s += start_s
    end_s = None
    for packet in container.demux():
        stamp = packet.pts if packet.pts is not None else packet.dts
        if stamp is not None and packet.time_base:
            end_s = max(end_s or 0.0, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index == stream.index:
            yield packet
    step_s = 1 / float(stream.average_rate or 25)
    if end_s is not None and end_s < promised_s - max(SLACK_S, 1.5 * step_s):
        raise EOFError


def scan(path: Path) -> None:
    """Reads a video to its end without decoding it, which is enough to tell that it was cut short."""
    with open_video(path) as (container, stream):
        last = first = stream.start_time or 0
        try:
            for packet in packets(container, stream):
                last = max(last, packet.pts or packet.dts or 0)
        except (av.FFmpegError, EOFError):
            raise cut_short(path, float((last - first) * (stream.time_base or 0))) from None


def _stamped(
    container: InputContainer, stream: av.VideoStream, fps: float | None
) -> Iterator[tuple[float, int, av.VideoFrame]]:
    """Times, indices and pictures in display order. AVI stamps them in decoding order, so the stamps are sorted."""
    step_s, tick_s = 1 / float(stream.guessed_rate or 25), stream.time_base or 1
    waiting: deque[tuple[int, av.VideoFrame]] = deque()
    stamps: list[float] = []
    stamp, index = -step_s, -1
    for skipped, picture in pictures(packets(container, stream), stream, fps):
        stamp = stamp + step_s if picture.pts is None else float(picture.pts * tick_s)
        heapq.heappush(stamps, stamp)
        waiting.append((index := index + 1 + skipped, picture))
        if len(waiting) > REORDER_DEPTH:
            yield heapq.heappop(stamps), *waiting.popleft()
    yield from ((stamp, *rest) for stamp, rest in zip(sorted(stamps), waiting, strict=True))


def _upright(picture: av.VideoFrame, size: tuple[int, int], reformatter: VideoReformatter) -> np.ndarray:
    image = reformatter.reformat(picture, *size, format="rgb24", threads=1).to_ndarray()
    return np.ascontiguousarray(np.rot90(image, round(picture.rotation / 90)))


def decode(path: Path, fps: float | None = None) -> Iterator[Frame]:
    """Every frame of a video or, with `fps`, at least those that `nearest` takes at that rate.

    Pixels are converted only for frames whose image is asked for.
    """
    reformatter = VideoReformatter()
    with open_video(path) as (container, stream):
        # Frame threads swallow the error from a damaged last packet; `packets` catches a file that ends early.
        stream.thread_type = "AUTO"
        first_s, time_s, size = None, 0.0, (0, 0)
        try:
            for stamp, index, picture in _stamped(container, stream, fps):
                if first_s is None:
                    first_s = stamp
                    size = (round(picture.width * (stream.sample_aspect_ratio or 1)), picture.height)
                elif stamp - first_s < time_s - CLOCK_S:
                    raise UserError(f"{path}: its timestamps run backwards at {time_s:.1f} s")
                elif stamp - first_s <= time_s + 1e-6:
                    continue  # A second picture for the same instant is never shown.
                time_s = round(stamp - first_s, 6)
                yield Frame(time_s, index, partial(_upright, picture, size, reformatter))
        except (av.FFmpegError, EOFError):
            raise cut_short(path, time_s) from None
        if first_s is None:
            raise UserError(f"{path}: holds no frames")
