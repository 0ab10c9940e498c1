"""One operation's footage, whether a video, its parts or numbered stills, behind one interface."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from lapbench.core.errors import UserError
from lapbench.core.files import digest, digest_files
from lapbench.video import decord_reader, frames
from lapbench.video.frames import Frame

Reader = Literal["pyav", "decord"]
BLACK = 24


def _read_still(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            frames.check_size(path, *image.size)
            return np.array(image.convert("RGB"))
    except (OSError, Image.DecompressionBombError):
        raise UserError(f"{path}: cannot be read as an image") from None


@dataclass(frozen=True)
class Recording:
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
        return [self.stills[number] for number in sorted(self.stills)] or [self.path, *self.later_parts]

    def _joined(self, reader: Reader, fps: float | None) -> Iterator[Frame]:
        """Each part goes on one frame after the end of the one before."""
        start_s, start, shape = 0.0, 0, None
        for path in self.files:
            last_s, step_s = 0.0, 0.0
            for frame in decord_reader.decode(path) if reader == "decord" else frames.decode(path, fps):
                if self.later_parts and not frame.index and (shape := shape or frame.image.shape) != frame.image.shape:
                    raise UserError(f"{path}: has another frame size than {self.path}, so it is no part of that video")
                yield Frame(round(start_s + frame.time_s, 6), start + frame.index, frame.load)
                last_s, step_s = frame.time_s, frame.time_s - last_s
            start_s, start = start_s + last_s + (step_s or 1 / 25), start + frame.index + 1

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

        def noted() -> Iterator[Frame]:
            for frame in self.every_frame(fps=None if between else fps):
                passed.extend([frame] * between)
                yield frame

        samples = frames.nearest(noted(), fps)
        if self.stills and fps is not None:  # Stills have gaps, so the nearest to a sample may be far away.
            samples = (next(run) for _, run in groupby(noted(), lambda f: int(f.time_s * fps + 1e-6)))
        given = False
        for sample in (next(run) for _, run in groupby(samples, lambda frame: frame.index)):
            while passed and passed[0].index <= sample.index:
                if (frame := passed.popleft()) is not sample and given and self.counts(frame):
                    yield frame, False
            if self.counts(sample):
                given = True
                yield sample, True
        if not given:
            raise UserError(f"{self.path}: nothing is left of it after its start_s and its excluded intervals")

    def distinct_frames(self, fps: float | None) -> Iterator[Frame]:
        return (frame for frame, _ in self.marked_frames(fps, between=False))

    def size(self) -> tuple[int, int]:
        height, width, _ = next(self.every_frame()).image.shape
        return width, height

    def frames_at(
        self, indices: Iterable[int], size: Iterable[int] | None = None, *, between: bool = False
    ) -> Iterator[Frame]:
        """The frames with these source indices, in order. Decoding stops at the last.

        `size` is the one that boxes assume. With `between`, all other frames up to the last come too.
        """
        if size is not None and (stated := tuple(size)) != self.size():
            raise UserError(f"{self.path}: its frames are not {stated[0]}×{stated[1]}, as the box table says")
        wanted = set(indices)
        if not wanted:
            return
        for frame in self.every_frame():
            if between or frame.index in wanted:
                wanted.discard(frame.index)
                yield frame
                if not wanted:
                    return
        raise UserError(f"{self.path}: has no frame {min(wanted)}, which the box table names")

    def validate(self) -> None:
        """Refuses footage that is cut short or all black, before any work is spent on it."""
        for path in [] if self.stills else self.files:
            frames.scan(path)
        if all(frame.image[::4, ::4].max() < BLACK for frame in self.every_frame()):
            raise UserError(f"{self.path}: is black from start to end")

    def is_synthetic(self) -> bool:
        return not self.stills and frames.is_synthetic(self.path)

    def digest(self) -> str:
        return digest(sorted(self.stills), digest_files(self.files))
