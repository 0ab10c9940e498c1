"""Decodes a stream, less the pictures that no sample is taken from and no other picture is built on."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from math import floor, inf

import av

from lapbench.video.containers import is_format

# A picture's neighbours in time are sought among this many packets on either side.
REACH = 16
ROUNDING_S = 1e-4


def _spare(time_s: float, others_s: Iterable[float], fps: float) -> bool:
    """True if other pictures lie on both sides, and no sample falls in the time that this one is the nearest to."""
    start_s = (time_s + max((other for other in others_s if other < time_s), default=-inf)) / 2 - ROUNDING_S
    end_s = (time_s + min((other for other in others_s if other > time_s), default=inf)) / 2 + ROUNDING_S
    return end_s - start_s < inf and floor(start_s * fps) == floor(end_s * fps)


def _marked(packets: Iterable[av.Packet], first: int, tick_s: float, fps: float) -> Iterator[tuple[av.Packet, bool]]:
    """Each packet, and whether it is spare. Samples count from the stamp `first`."""
    ahead: deque[tuple[av.Packet, float]] = deque()
    times_s: deque[float] = deque(maxlen=2 * REACH)
    # A file converted from AVI can have its stamps in decoding order. One stamp out of order proves that it has not.
    true_stamps = False
    for packet in chain(packets, [None] * REACH):
        if packet is not None:
            time_s = -1 if packet.pts is None or packet.is_discard else (packet.pts - first) * tick_s
            ahead.append((packet, time_s))
            if time_s > 0:
                true_stamps = true_stamps or bool(times_s and time_s < times_s[-1])
                times_s.append(time_s)
        if ahead and (packet is None or len(ahead) > REACH):
            due, time_s = ahead.popleft()
            yield due, true_stamps and _spare(time_s, times_s, fps)


class _Decoder:
    """Goes on after a packet that it cannot decode, and holds back a picture that it had to patch up."""

    def __init__(self, stream: av.VideoStream, note_loss: Callable[[float | None], None]) -> None:
        self._codec = stream.codec_context
        self._tick_s = float(stream.time_base or 1)
        self._note_loss = note_loss
        self._trusts_flags: bool | None = None

    def _lose(self, stamp: int | None) -> None:
        self._note_loss(None if stamp is None else stamp * self._tick_s)

    def decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        try:
            decoded = self._codec.decode(packet)
        except av.error.MemoryError:
            raise
        except av.FFmpegError:
            self._lose(packet.pts)
            return []
        whole = []
        for picture in decoded:
            if self._trusts_flags is None:  # A recorder's harmless quirk can have every picture flagged.
                self._trusts_flags = not picture.is_corrupt
            if picture.is_corrupt and self._trusts_flags:
                self._lose(picture.pts)
            else:
                whole.append(picture)
        return whole


def pictures(
    packets: Iterator[av.Packet],
    stream: av.VideoStream,
    fps: float | None,
    note_loss: Callable[[float | None], None],
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Pictures in display order, each with the number left out just before it.

    `note_loss` is called with the rough timestamp, in seconds, of each picture that damage costs.
    """
    codec = stream.codec_context
    decoder = _Decoder(stream, note_loss)
    opening: list[av.VideoFrame] = []
    for packet in packets:
        opening = decoder.decode(packet)
        if opening:
            break
    yield from ((0, picture) for picture in opening)
    # Here a packet is one picture. In HEVC, one marked as unreferenced can still serve a higher temporal layer.
    suits = codec.name == "h264" and is_format(stream.container, "mp4", "matroska")
    if not (fps and suits and opening and opening[0].pts is not None and not opening[0].interlaced_frame):
        yield from ((0, picture) for packet in packets for picture in decoder.decode(packet))
        return
    spare: list[int] = []
    for packet, unwanted in _marked(packets, opening[0].pts, float(stream.time_base or 1), fps):
        codec.skip_frame = "NONREF" if unwanted else "DEFAULT"
        if unwanted:
            heapq.heappush(spare, packet.pts or 0)
        for picture in decoder.decode(packet):
            passed = []
            while spare and spare[0] <= (picture.pts or 0):
                passed.append(heapq.heappop(spare))
            yield sum(stamp != picture.pts for stamp in passed), picture
