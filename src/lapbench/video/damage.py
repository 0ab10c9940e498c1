"""Finds the holes in a damaged video, and keeps the true numbers of the frames after them.

A picture that is built on a lost one comes out smeared, so a hole lasts until the next key frame. A gap in time with
no sign of damage is no hole: the frame rate may vary.
"""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from math import inf
from typing import NamedTuple

import av

from lapbench.video.containers import frame_step_s, is_format, is_mpeg_stream

# Reordering and the decoder's threads put a loss at most this many frames from where it is noticed.
NEAR_FRAMES = 40
# Some encoders write no key frames, and renew the picture bit by bit.
MAX_SMEAR_S = 20
# In an MPEG stream at a steady rate, a gap this long is a loss even if the file shows no other sign of one.
PLAIN_GAP_S = 0.5
STEADY_FRAMES = 8
# What Matroska's own structure can take up between two packets, with room to spare.
CLUSTER_BYTES = 256
BLOCK_BYTES = 16
ROUNDING_S = 1e-6


class Hole(NamedTuple):
    """Time that a damaged file has no sound pictures of, in seconds after its first frame."""

    start_s: float
    end_s: float


class _Spans:
    """Stretches of time, which are added and asked about in rising order."""

    def __init__(self, margin_s: float) -> None:
        self._margin_s = margin_s
        self._spans: deque[tuple[float, float]] = deque()

    def add(self, start_s: float, end_s: float) -> None:
        self._spans.append((start_s - self._margin_s, end_s + self._margin_s))

    def touch(self, start_s: float, end_s: float) -> bool:
        while self._spans and self._spans[0][1] < start_s:
            self._spans.popleft()
        return bool(self._spans) and self._spans[0][0] <= end_s


def _length_bytes(stream: av.VideoStream) -> int | None:
    """The size of the length before each unit of a packet, for H.264 and HEVC as MP4 and Matroska store them."""
    header = stream.codec_context.extradata or b""
    position = {"h264": 4, "hevc": 21}.get(stream.codec_context.name)
    if position is None or len(header) <= position or header[0] != 1:
        return None
    return (header[position] & 3) + 1


def _units_fit(packet: av.Packet, length_bytes: int) -> bool:
    data = memoryview(packet)
    position = 0
    while position + length_bytes < len(data):
        length = int.from_bytes(data[position : position + length_bytes])
        if length == 0:  # Padding may follow the units.
            return position > 0
        position += length_bytes + length
    return position <= len(data)


class Damage:
    """Follows one pass through a video: packets go through `sound`, and pictures through `number`."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.holes: list[Hole] = []
        self.origin_s: float | None = None
        """The timestamp of frame 0."""
        self.duration_s = 0.0
        self.frame_count = 0
        """With the lost frames. Both are known after `finish`."""
        self._stream = stream
        self._tick_s = float(stream.time_base or 1)
        self._step_s = frame_step_s(stream)
        self._is_mpeg = is_mpeg_stream(stream.container)
        # Where packets are absent, lost frames are counted by the rate. Where they are spoilt, by the packets.
        self._absent = _Spans(NEAR_FRAMES * self._step_s)
        self._spoilt = _Spans(NEAR_FRAMES * self._step_s)
        self._due: list[tuple[float, bool]] = []
        """A heap of each packet's time, and whether later frames may be built on it."""
        self._latest_s = -inf
        self._index = -1
        self._previous_s = -inf
        self._hole_start_s: float | None = None
        self._smeared_until_s = -inf

    def _after_mpeg_gaps(self, packets: Iterable[av.Packet]) -> Iterator[tuple[av.Packet, bool]]:
        steps_s: deque[float] = deque(maxlen=STEADY_FRAMES)
        flagged = deque([False], maxlen=3)  # The mark of a lost piece comes up to two packets early.
        last_dts = None
        video = (packet for packet in packets if packet.stream.index == self._stream.index)
        for packet, following in pairwise(chain(video, [None])):
            assert packet is not None
            flagged.append(packet.is_corrupt)
            after_gap = False
            if packet.dts is not None and last_dts is not None:
                step_s = (packet.dts - last_dts) * self._tick_s
                usual_s = max(steps_s, default=self._step_s)
                steady = len(steps_s) == STEADY_FRAMES and usual_s < 1.5 * min(steps_s)
                next_dts = following.dts if following is not None else None
                goes_on = next_dts is not None and (next_dts - packet.dts) * self._tick_s < step_s / 2
                after_gap = step_s > 1.5 * usual_s and (any(flagged) or (steady and goes_on and step_s >= PLAIN_GAP_S))
                if not after_gap:
                    steps_s.append(step_s)
            last_dts = packet.dts
            yield packet, after_gap

    def _after_skipped_bytes(self, packets: Iterable[av.Packet]) -> Iterator[tuple[av.Packet, bool]]:
        """FFmpeg passes over a damaged part of a Matroska file without a word."""
        is_matroska = is_format(self._stream.container, "matroska")
        expected_position = inf
        for packet in packets:
            if packet.stream.index == self._stream.index:
                leaps = (packet.pts or 0) * self._tick_s - self._latest_s > STEADY_FRAMES * self._step_s
                yield packet, is_matroska and leaps and (packet.pos or 0) > expected_position + CLUSTER_BYTES
                expected_position = packet.pos or inf
            expected_position += packet.size + BLOCK_BYTES

    def sound(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """Of the packets of all streams, the video's that are whole and not built on a lost one."""
        length_bytes = _length_bytes(self._stream)
        is_first = True
        held_until_s = -inf
        for packet, after_gap in (self._after_mpeg_gaps if self._is_mpeg else self._after_skipped_bytes)(packets):
            stamp = packet.pts if packet.pts is not None else packet.dts
            if stamp is None or not packet.size:
                yield packet
                continue
            time_s = stamp * self._tick_s
            whole = length_bytes is None or _units_fit(packet, length_bytes)
            if is_first and not whole:  # The packets may be laid out otherwise than the header says.
                length_bytes = None
                whole = True
            is_first = False
            is_anchor = time_s > self._latest_s
            if after_gap:
                self._absent.add(self._latest_s, time_s)
            if after_gap or not whole:
                # Only its neighbours are built on a picture that is shown before one that came earlier.
                held_until_s = max(held_until_s, time_s + MAX_SMEAR_S if after_gap or is_anchor else self._latest_s)
            if whole and packet.is_keyframe:
                held_until_s = -inf
            self._latest_s = max(self._latest_s, time_s)
            if not packet.is_discard:
                heapq.heappush(self._due, (time_s, is_anchor))
            if time_s > held_until_s:
                yield packet
            else:
                self.note_loss(time_s)

    def note_loss(self, time_s: float | None = None) -> None:
        """Tells of a packet that gives no picture, at about this timestamp or else the latest."""
        time_s = self._latest_s if time_s is None else time_s
        (self._absent if self._is_mpeg else self._spoilt).add(time_s, time_s)

    def _mean_step_s(self) -> float:
        if self.origin_s is None or self._index < 1 or self._previous_s <= self.origin_s:
            return self._step_s
        return (self._previous_s - self.origin_s) / self._index

    def number(self, stamp_s: float, skipped: int, *, is_key: bool) -> int | None:
        """The index of the next picture in display order, or None if it is smeared.

        `skipped` pictures were left out on purpose just before it.
        """
        passed = []
        while self._due and self._due[0][0] <= stamp_s + ROUNDING_S:
            passed.append(heapq.heappop(self._due))
        passed = [each for each in passed if each[0] < stamp_s - ROUNDING_S]
        step_s = self._mean_step_s()
        lost = 0
        if self.origin_s is not None and self._absent.touch(self._previous_s, stamp_s):
            lost = round((stamp_s - self._previous_s) / step_s) - 1 - skipped
        elif self._spoilt.touch(self._previous_s, stamp_s):
            lost = len(passed) - skipped
        if self.origin_s is None:
            self.origin_s = passed[0][0] if lost > 0 else stamp_s
        if lost > 0:
            if self._hole_start_s is None:
                self._hole_start_s = max(self.origin_s, self._previous_s + (1 + skipped) * step_s)
            if lost > len(passed) or any(is_anchor for _, is_anchor in passed):
                self._smeared_until_s = max(self._smeared_until_s, self._hole_start_s + MAX_SMEAR_S)
        self._index += 1 + skipped + max(lost, 0)
        self._previous_s = stamp_s
        if not is_key and stamp_s < self._smeared_until_s:
            return None
        self._close_hole(stamp_s)
        return self._index

    def _close_hole(self, end_s: float) -> None:
        if self._hole_start_s is not None and self.origin_s is not None:
            self.holes.append(Hole(round(self._hole_start_s - self.origin_s, 6), round(end_s - self.origin_s, 6)))
        self._hole_start_s = None
        self._smeared_until_s = -inf

    def finish(self) -> None:
        """Closes a hole that lasts to the end."""
        step_s = self._mean_step_s()
        near_loss = any(spans.touch(self._previous_s, inf) for spans in (self._absent, self._spoilt))
        if self._hole_start_s is None and near_loss and self._latest_s > self._previous_s + step_s / 2:
            self._hole_start_s = self._previous_s + step_s
        self._close_hole(self._latest_s + step_s)
        self.duration_s = round(self._latest_s + step_s - (self.origin_s or 0), 6)
        self.frame_count = self._index + 1 + len(self._due)
