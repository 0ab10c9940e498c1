"""A few seconds from anywhere in a recording, without decoding all that comes before them."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

import av
import numpy as np
import pandas as pd

from lapbench.video.containers import demux, is_mpeg_stream, open_video
from lapbench.video.frames import CLOCK_S, REORDER_DEPTH, Frame, Timing, scan
from lapbench.video.pictures import Layout, Picture
from lapbench.video.recordings import Recording


def _from_key_frame(packets: Iterator[av.Packet], stamp: int) -> Iterator[av.Packet]:
    """Drops the packets before the key frame that the picture with this timestamp is built on."""
    held: list[av.Packet] = []
    for packet in packets:
        if packet.pts is not None and packet.is_keyframe and packet.pts <= stamp:
            held.clear()
        held.append(packet)
        if packet.pts is not None and packet.pts > stamp:
            break
    return chain(held, packets)


def _while_in_order(pictures: Iterator[av.VideoFrame]) -> Iterator[tuple[int, av.VideoFrame]]:
    """Each picture after its timestamp. Ends a little before one that is out of order.

    AVI, and a file that was converted from it, stamps pictures in decoding order. Those stamps cannot be sought.
    """
    waiting: deque[tuple[int, av.VideoFrame]] = deque()
    for picture in pictures:
        if picture.pts is None or (waiting and picture.pts <= waiting[-1][0]):
            return
        waiting.append((picture.pts, picture))
        if len(waiting) > REORDER_DEPTH:
            yield waiting.popleft()
    yield from waiting


def _sought(path: Path, start_s: float) -> Iterator[tuple[float, Picture]]:
    """A sound video's pictures from `start_s` on, with their times, as far as their timestamps can be believed."""
    with open_video(path) as (container, stream):
        first = next(container.decode(stream), None)
        if first is None or first.pts is None:
            return
        origin = first.pts
        layout = Layout.of(first, stream)
    with open_video(path) as (container, stream):
        stream.thread_type = "AUTO"
        tick_s = float(stream.time_base or 1)
        start = origin + round(start_s / tick_s)
        if not is_mpeg_stream(container):  # Those have no index, and are read through with nothing decoded.
            container.seek(start, stream=stream)
        packets = (packet for packet in demux(container, stream) if packet.stream.index == stream.index)
        pictures = (picture for packet in _from_key_frame(packets, start) for picture in stream.decode(packet))
        for stamp, picture in _while_in_order(pictures):
            if stamp >= start:
                yield (stamp - origin) * tick_s, Picture(picture, layout)


class Excerpts:
    """The frames of one recording by their numbers. They are those that decoding it from its start would give."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording

    @cached_property
    def _parts(self) -> dict[Path, Timing]:
        return {} if self.recording.stills else {path: scan(path) for path in self.recording.files}

    @cached_property
    def times_s(self) -> pd.Series:
        """Each frame's time, by its number. Frames that are lost to damage are left out."""
        recording = self.recording
        if recording.stills:
            return pd.Series({number: number / recording.stills_fps for number in sorted(recording.stills)})
        starts_s = np.cumsum([0, *(part.duration_s for part in self._parts.values())])
        by_part = [start_s + part.times_s for start_s, part in zip(starts_s, self._parts.values(), strict=False)]
        return pd.Series(np.concatenate(by_part).round(6)).dropna()

    def _by_seeking(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """Ends early at damage, or at a picture that is not where the packets' timestamps promised it."""
        offset = 0
        for path, part in self._parts.items():
            previous = None
            for number in (number - offset for number in numbers if 0 <= number - offset < len(part.times_s)):
                if part.holes:
                    return
                if number - 1 != previous:
                    pictures = _sought(path, part.times_s[number])
                time_s, picture = next(pictures, (np.nan, None))
                if picture is None or not abs(time_s - part.times_s[number]) < CLOCK_S:
                    return
                yield Frame(float(self.times_s[offset + number]), offset + number, picture)
                previous = number
            offset += len(part.times_s)

    def at(self, numbers: Sequence[int]) -> Iterator[Frame]:
        """The frames with these rising numbers. What seeking cannot give is decoded from the start, in one pass."""
        given = 0
        with suppress(av.FFmpegError):
            for frame in self._by_seeking(numbers):
                yield frame
                given += 1
        yield from self.recording.frames_at(numbers[given:])

    def around(self, number: int, seconds: float) -> Iterator[Frame]:
        """The frames up to `seconds` before and after the one with this number. There are none if it is lost."""
        is_near = (self.times_s - self.times_s.get(number, np.nan)).abs() <= seconds + CLOCK_S
        return self.at(self.times_s.index[is_near].tolist())

    def counts(self, number: int) -> bool:
        """Whether the frame with this number is of the operation, and not excluded."""
        return self.recording.counts(Frame(self.times_s[number], number, lambda: np.empty(0)))
