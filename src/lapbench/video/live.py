"""Frames of a recording that is still going on: a growing file, or a stream."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from lapbench.core.errors import UserError, some
from lapbench.core.progress import say
from lapbench.video.containers import SYNTHETIC_TAG, check_size, demux, frame_step_s
from lapbench.video.frames import Frame
from lapbench.video.pictures import Layout, Picture

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", "tcp", "udp", "http", "https")
# Whatever a stream holds, it may not make FFmpeg read this machine's files.
PROTOCOLS = ",".join([*SCHEMES, "rtp", "tls"])
# A playlist would lead to addresses that the user has not named.
CONTAINERS = "mpegts,mpeg,matroska,mov,flv,live_flv,rtsp"
POLL_S = 0.05
RETRY_S = 0.25
# A connection that stays silent for this long is made anew.
SILENCE_S = 15.0
# By default FFmpeg reads five seconds of a stream before it gives the first frame.
QUICK_START = {"analyzeduration": "500000", "fpsprobesize": "0"}


class GrowingFile:
    """A file whose end is not yet known: a read waits for more, until the file is replaced or patience runs out."""

    def __init__(self, path: Path, patience_s: float) -> None:
        self._path = path
        self._patience_s = patience_s
        self._file = path.open("rb", buffering=0)
        self._inode = path.stat().st_ino
        self.ended = False
        self.replaced = False

    def _is_replaced(self) -> bool:
        with suppress(FileNotFoundError):
            now = self._path.stat()
            return now.st_ino != self._inode or now.st_size < self._file.tell()
        return False

    def read(self, size: int) -> bytes:
        """Up to `size` bytes, as soon as there is one."""
        deadline = time.monotonic() + self._patience_s
        while not self.ended:
            data = self._file.read(size)
            if data:
                return data
            self.replaced = self._is_replaced()
            self.ended = self.replaced or time.monotonic() > deadline
            time.sleep(POLL_S)
        return b""

    def close(self) -> None:
        self._file.close()


@dataclass
class _Clock:
    """Puts the frames of all connections on one time axis, which starts at the first frame."""

    origin_s: float | None = None
    first_picture: bytes = b""
    latest_s: float = -1.0
    latest_seen_at: float = 0.0

    def connect(self, stamp_s: float, picture: av.VideoFrame, step_s: float) -> None:
        """Takes the first picture of a connection."""
        pixels = picture.to_ndarray(format="gray").tobytes()
        if self.origin_s is None:
            self.origin_s = stamp_s
            self.first_picture = pixels
            return
        away_s = time.monotonic() - self.latest_seen_at
        ahead_s = stamp_s - self.origin_s - self.latest_s
        replays = pixels == self.first_picture and abs(stamp_s - self.origin_s) < step_s / 2
        # A source that kept its clock may repeat what it had buffered, but does not go back to its start.
        kept_its_clock = max(-SILENCE_S, step_s / 2 - self.latest_s) < ahead_s < away_s + 4 * SILENCE_S
        if not (replays or kept_its_clock):
            self.origin_s = stamp_s - self.latest_s - max(away_s, step_s)


class LiveVideo:
    """A file or an address that the user names. It ends when nothing new has come for `patience_s`."""

    def __init__(self, source: str, patience_s: float) -> None:
        self._source = source
        self._patience_s = patience_s
        address = urlsplit(source)
        self.is_stream = "://" in source
        if self.is_stream and address.scheme not in SCHEMES:
            raise UserError(f"{address.scheme}:// cannot be watched; give a file, or one of {some(SCHEMES, 10)}")
        # An address can hold a password.
        self.name = f"{address.scheme}://{address.netloc.rpartition('@')[2]}" if self.is_stream else source
        self.synthetic = False
        """Known once the first frame has come."""
        self._clock = _Clock(latest_seen_at=time.monotonic())
        self._count = 0
        self._file: GrowingFile | None = None

    def _open(self, stack: ExitStack) -> InputContainer:
        options = QUICK_START | {"format_whitelist": CONTAINERS}
        if self.is_stream:
            options |= {"protocol_whitelist": PROTOCOLS, "rtsp_transport": "tcp"}
            timeout_s = min(SILENCE_S, self._patience_s)
            container = av.open(self._source, options=options, timeout=timeout_s, metadata_errors="replace")
        else:
            self._file = GrowingFile(Path(self._source), self._patience_s)
            stack.callback(self._file.close)
            container = av.open(self._file, "r", options=options, metadata_errors="replace")
        return stack.enter_context(container)

    def _pictures(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        """After a start or a loss, nothing is shown before the next key frame, since it would be smeared."""
        sound = False
        # Frame threads would each hold a picture back.
        stream.thread_type = "SLICE"
        with suppress(av.FFmpegError, EOFError):
            for packet in demux(container, stream):
                if packet.stream.index == stream.index and packet.size:
                    sound = (sound or packet.is_keyframe) and not packet.is_corrupt
                    try:
                        yield from stream.decode(packet) if sound else ()
                    except av.InvalidDataError:
                        sound = False
        with suppress(av.FFmpegError):
            yield from stream.decode(None)

    def _connection(self) -> Iterator[Frame]:
        clock = self._clock
        with ExitStack() as stack:
            container = self._open(stack)
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise UserError(f"{self.name}: holds no video")
            self.synthetic = SYNTHETIC_TAG in container.metadata.values()
            layout = None
            for picture in self._pictures(container, stream):
                if picture.time is None:
                    continue
                if layout is None:
                    check_size(Path(self.name), picture.width, picture.height)
                    layout = Layout.of(picture, stream)
                    clock.connect(picture.time, picture, frame_step_s(stream))
                time_s = round(picture.time - (clock.origin_s or 0), 6)
                if time_s > clock.latest_s + 1e-6:
                    clock.latest_s = time_s
                    clock.latest_seen_at = time.monotonic()
                    self._count += 1
                    yield Frame(time_s, self._count - 1, Picture(picture, layout))

    def frames(self) -> Iterator[Frame]:
        """Each frame as soon as it can be decoded. Time that a broken connection has cost is a gap between two."""
        cause = "nothing came"
        self._clock.latest_seen_at = time.monotonic()
        while time.monotonic() - self._clock.latest_seen_at < self._patience_s:
            count_before = self._count
            try:
                yield from self._connection()
            except (av.FFmpegError, FileNotFoundError) as error:
                cause = error.strerror or cause
            if self._file and not self._file.replaced:
                break
            if self._count > count_before:
                say(f"{self.name}: broke off at {self._clock.latest_s:.0f} s; trying again.")
            time.sleep(RETRY_S)
        if not self._count:
            raise UserError(
                f"{self.name}: gave no video ({cause}). A file that grows must be TS, MKV or fragmented MP4"
            )
