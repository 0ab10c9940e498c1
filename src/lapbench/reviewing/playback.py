"""A file that the browser can play for each case, on the same clock as its tracks."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from lapbench.report.playable import shrunk, write_playable
from lapbench.video.containers import open_video
from lapbench.video.recordings import Recording

BROWSER_SUFFIXES = {".mp4", ".m4v", ".webm"}
BROWSER_CODECS = {"h264", "vp8", "vp9"}


def plays_as_it_is(recording: Recording) -> bool:
    """Whether browsers show the file itself, with its first frame at time 0."""
    if recording.stills or recording.later_parts or recording.path.suffix.lower() not in BROWSER_SUFFIXES:
        return False
    with open_video(recording.path) as (container, stream):
        is_usual = stream.codec_context.name in BROWSER_CODECS and stream.pix_fmt in ("yuv420p", "yuvj420p")
        return is_usual and not stream.start_time and not container.start_time


@dataclass
class Conversion:
    """A copy of a recording that is being made."""

    path: Path
    done_s: float = 0.0
    work: Future[None] | None = None


class Converter:
    """Makes playable copies, one at a time. They show the patient, so they lie in a private folder until `close`."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="lapbench-review-")
        self._worker = ThreadPoolExecutor(1)
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._conversions: dict[str, Conversion] = {}

    def _images(self, recording: Recording, conversion: Conversion) -> Iterator[tuple[float, Image.Image]]:
        for count, frame in enumerate(recording.every_frame()):
            if self._closing.is_set():
                raise CancelledError
            image = shrunk(frame)
            if count == 0 and frame.time_s > 0:  # Stills may begin late, and a player counts from the first picture.
                yield 0.0, image
            yield frame.time_s, image
            conversion.done_s = frame.time_s

    def conversion(self, case: str, recording: Recording) -> Conversion:
        """The case's copy. The first call starts it."""
        with self._lock:
            if case not in self._conversions:
                conversion = Conversion(Path(self._folder.name, f"{len(self._conversions)}.mp4"))
                images = self._images(recording, conversion)
                conversion.work = self._worker.submit(write_playable, conversion.path, images, "ultrafast")
                self._conversions[case] = conversion
            return self._conversions[case]

    def close(self) -> None:
        """Stops, and removes all copies."""
        self._closing.set()
        self._worker.shutdown(cancel_futures=True)
        self._folder.cleanup()
