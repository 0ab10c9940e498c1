"""One operation's footage, whether a video, its parts or numbered stills, behind one interface."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from lapbench.core.errors import UserError
from lapbench.core.files import digest, digest_files
from lapbench.video import decord_reader, frames
from lapbench.video.containers import MAX_SIDE, check_size, open_video
from lapbench.video.damage import Hole
from lapbench.video.frames import Frame, Timing

Reader = Literal["pyav", "decord"]
BLACK = 24


@contextmanager
def _open_still(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            check_size(path, *image.size)
            yield image
    except Image.DecompressionBombError:
        raise UserError(f"{path}: is too large a picture; the limit is {MAX_SIDE} pixels on a side") from None
    except (OSError, SyntaxError, ValueError):
        raise UserError(f"{path}: cannot be read as an image") from None


def still_size(path: Path) -> tuple[int, int]:
    """(width, height), from the header alone."""
    with _open_still(path) as image:
        return image.size


def _read_still(path: Path) -> np.ndarray:
    with _open_still(path) as image:
        return np.array(image.convert("RGB"))


@dataclass(frozen=True)
class Recording:
    """The footage of one case, and the time of it that counts."""

    path: Path
    """The video or its first part, or the folder that holds the stills."""
    later_parts: tuple[Path, ...] = ()
    stills: dict[int, Path] = field(default_factory=dict)
    stills_fps: float = 0.0
    """The rate of the video whose frames the stills' numbers count."""
    start_s: float = 0.0
    """Where the operation begins."""
    excluded_s: tuple[tuple[float, float], ...] = ()

    @property
    def files(self) -> list[Path]:
        """In the order of time."""
        return [self.stills[number] for number in sorted(self.stills)] or [self.path, *self.later_parts]

    def _joined(self, reader: Reader, fps: float | None) -> Iterator[Frame]:
        """Each part goes on one frame after the end of the one before."""
        start_s = 0.0
        start_index = 0
        size = None
        for path in self.files:
            holes: list[Hole] = []
            last = before_last = None
            for frame in decord_reader.decode(path) if reader == "decord" else frames.decode(path, fps, holes):
                if self.later_parts and last is None:
                    size = size or frame.size
                    if frame.size != size:
                        raise UserError(f"{path}: has another frame size than {self.path}, so it is no part of it")
                yield Frame(round(start_s + frame.time_s, 6), start_index + frame.index, frame.load)
                before_last = last
                last = frame
            assert last is not None  # Both readers refuse a video with no frames.
            step_s = (last.time_s - before_last.time_s) / (last.index - before_last.index) if before_last else 1 / 25
            end_s = max([last.time_s + step_s, *(hole.end_s for hole in holes)])
            start_s += end_s
            start_index += last.index + round((end_s - last.time_s) / step_s)

    def every_frame(self, reader: Reader = "pyav", fps: float | None = None) -> Iterator[Frame]:
        """With `fps`, some frames that are not the nearest to a sample at that rate are left out."""
        if not self.stills:
            return self._joined(reader, None if self.later_parts else fps)
        stills = sorted(self.stills.items())
        return (Frame(index / self.stills_fps, index, partial(_read_still, path)) for index, path in stills)

    def counts(self, frame: Frame) -> bool:
        """Whether a frame is of the operation, and not excluded."""
        time_s = frame.time_s + frames.CLOCK_S
        return time_s >= self.start_s and not any(start <= time_s < end for start, end in self.excluded_s)

    def marked_frames(self, fps: float | None, *, between: bool) -> Iterator[tuple[Frame, bool]]:
        """The frames that count and are sampled at `fps`, each once and marked True. With `between`, the others too."""
        passed: deque[Frame] = deque()

        def remembered() -> Iterator[Frame]:
            for frame in self.every_frame(fps=None if between else fps):
                if between:
                    passed.append(frame)
                yield frame

        samples = frames.nearest(remembered(), fps)
        if self.stills and fps is not None:  # Stills have gaps, so the nearest to a sample may be far away.
            samples = (next(run) for _, run in groupby(remembered(), lambda frame: int(frame.time_s * fps + 1e-6)))
        has_begun = False
        for _, repeats in groupby(samples, lambda frame: frame.index):
            sample = next(repeats)
            while passed and passed[0].index <= sample.index:
                frame = passed.popleft()
                if frame is not sample and has_begun and self.counts(frame):
                    yield frame, False
            if self.counts(sample):
                has_begun = True
                yield sample, True
        if not has_begun:
            raise UserError(f"{self.path}: nothing is left of it after its start_s and its excluded intervals")
        yield from ((frame, False) for frame in passed if self.counts(frame))

    def distinct_frames(self, fps: float | None) -> Iterator[Frame]:
        """The frames that count and are sampled at `fps`, each once."""
        return (frame for frame, _ in self.marked_frames(fps, between=False))

    def size(self) -> tuple[int, int]:
        """(width, height) of the first frame."""
        return next(self.every_frame()).size

    def frames_at(
        self, indices: Iterable[int], size: Iterable[int] | None = None, *, between: bool = False
    ) -> Iterator[Frame]:
        """The frames with these source indices, in order. Decoding stops at the last.

        `size` is the one that boxes assume. With `between`, all other frames up to the last come too. A frame that
        damage has cost is left out.
        """
        if size is not None:
            width, height = size
            if (width, height) != self.size():
                raise UserError(f"{self.path}: its frames are not {width}×{height}, as the box table says")
        wanted = set(indices)
        if not wanted:
            return
        last_wanted = max(wanted)
        for frame in self.every_frame():
            if frame.index in wanted or (between and frame.index < last_wanted):
                wanted.discard(frame.index)
                yield frame
            if frame.index >= last_wanted:
                break
        if not self.stills:
            wanted = {index for index in wanted if not 0 <= index < frame.index}
        if wanted and (self.stills or not self._ends_in_a_hole()):
            raise UserError(f"{self.path}: has no frame {min(wanted)}, which the box table names")

    def _ends_in_a_hole(self) -> bool:
        holes: list[Hole] = []
        (last,) = deque(frames.decode(self.files[-1], None, holes), maxlen=1)
        return any(hole.end_s > last.time_s for hole in holes)

    def timing(self) -> Timing:
        """Reads the files through with nothing decoded, which is fast. Refuses one that is cut short."""
        if self.stills:
            return Timing(np.empty(0), (max(self.stills) + 1) / self.stills_fps, [], [])
        parts = [frames.scan(path) for path in self.files]
        *starts_s, end_s = accumulate((part.duration_s for part in parts), initial=0.0)
        placed = list(zip(starts_s, parts, strict=True))
        return Timing(
            np.concatenate([start_s + part.times_s for start_s, part in placed]),
            end_s,
            [Hole(start_s + hole.start_s, start_s + hole.end_s) for start_s, part in placed for hole in part.holes],
            [note for part in parts for note in part.notes],
        )

    def stored_size(self) -> tuple[int, int]:
        """(width, height) before the pixels are made square and the picture is turned upright."""
        if self.stills:
            return still_size(self.files[0])
        with open_video(self.path) as (_, stream):
            return stream.width, stream.height

    def validate(self) -> Timing:
        """Refuses footage that is cut short or all black, before any work is spent on it."""
        timing = self.timing()
        if all(frame.image[::4, ::4].max() < BLACK for frame in self.every_frame()):
            raise UserError(f"{self.path}: is black from start to end")
        return timing

    def is_synthetic(self) -> bool:
        """Whether the phantom made it."""
        return not self.stills and frames.is_synthetic(self.path)

    def stamp(self) -> list[tuple[Path, int, int, int]]:
        """Each file's path, size and times. It changes whenever a file is touched, and reads none of them."""
        stats = ((file.resolve(), file.stat()) for file in self.files)
        return [(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats]

    def digest(self) -> str:
        """A hash of the files' contents."""
        return digest(sorted(self.stills), digest_files(self.files))
