"""One operation's footage, whether a video file or numbered stills, behind one interface."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from lapbench.core.errors import Problems, UserError
from lapbench.core.files import digest, digest_files
from lapbench.video import decord_reader, frames
from lapbench.video.frames import Frame

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".webm"}
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp"}
STILL_NAME = re.compile(r"(?:(?P<case>.+)_)?(?P<frame>\d+)")

Reader = Literal["pyav", "decord"]


def _read_still(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as image:
            return np.array(image.convert("RGB"))
    except (OSError, Image.DecompressionBombError):
        raise UserError(f"{path}: cannot be read as an image") from None


@dataclass(frozen=True)
class Recording:
    path: Path
    """The video, or the folder that holds the stills."""
    stills: dict[int, Path] = field(default_factory=dict)
    stills_fps: float = 0.0
    """The rate of the video whose frames the stills' numbers count."""

    def every_frame(self, reader: Reader = "pyav") -> Iterator[Frame]:
        if not self.stills:
            return decord_reader.decode(self.path) if reader == "decord" else frames.decode(self.path)
        stills = sorted(self.stills.items())
        return (Frame(index / self.stills_fps, index, partial(_read_still, path)) for index, path in stills)

    def distinct_frames(self, fps: float | None) -> Iterator[Frame]:
        """Samples at `fps`, with a frame that serves several of them given once."""
        samples = frames.nearest(self.every_frame(), fps)
        if self.stills and fps is not None:  # Stills have gaps, so the nearest to a sample may be far away.
            samples = (next(run) for _, run in groupby(self.every_frame(), lambda f: int(f.time_s * fps + 1e-6)))
        return (next(run) for _, run in groupby(samples, lambda frame: frame.index))

    def frames_at(self, indices: Iterable[int]) -> Iterator[Frame]:
        """The frames with these source indices, in order. Decoding stops at the last."""
        wanted = set(indices)
        if not wanted:
            return
        for frame in self.every_frame():
            if frame.index in wanted:
                wanted.remove(frame.index)
                yield frame
                if not wanted:
                    return
        raise UserError(f"{self.path}: has no frame {min(wanted)}, which the box table names")

    def is_synthetic(self) -> bool:
        return not self.stills and frames.is_synthetic(self.path)

    def digest(self) -> str:
        numbers = sorted(self.stills)
        return digest(numbers, digest_files([self.stills[number] for number in numbers] or [self.path]))


def find_recordings(path: Path, stills_fps: float) -> dict[str, Recording]:
    """A video, or all videos and stills below a folder, by case.

    A video's case is its file name. `v02_000400.jpg` and `v02/000400.jpg` are both case `v02`, frame 400.
    """
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if path.is_file():
        return {path.stem: Recording(path)}
    problems = Problems()
    found: dict[str, Recording] = {}
    stills: dict[str, dict[int, Path]] = defaultdict(dict)
    for file in sorted(path.rglob("*")):
        if any(part.startswith(".") for part in file.relative_to(path).parts) or file.is_dir():
            continue
        if file.suffix.lower() in VIDEO_SUFFIXES:
            if (other := found.setdefault(file.stem, Recording(file)).path) != file:
                problems.add(f"{file}: has the same case name as {other}")
        elif file.suffix.lower() in IMAGE_SUFFIXES and (name := STILL_NAME.fullmatch(file.stem)):
            numbered = stills[name["case"] or file.resolve().parent.name]
            if (other := numbered.setdefault(int(name["frame"]), file)) != file:
                problems.add(f"{file}: has the same case and frame number as {other}")
    for case, numbered in stills.items():
        # Numbered pictures named after a video are its screenshots or its frames; the video has them all.
        found.setdefault(case, Recording(next(iter(numbered.values())).parent, numbered, stills_fps))
    problems.raise_any()
    if not found:
        raise UserError(f"{path}: holds no videos, and no images named like v02_000400.jpg (case, then frame number)")
    return dict(sorted(found.items()))
