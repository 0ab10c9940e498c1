"""What a format of labels must do, and the records that its reader fills."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar

import pandas as pd
from pydantic import Field

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some
from lapbench.core.naming import IMAGE_SUFFIXES, footage_names, is_mask, read_names
from lapbench.core.params import Fraction, Section
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording

MAX_FRAMES = 10_000_000
# CVAT calls the first frame of a video so. FFmpeg, with which people cut stills, counts from 1.
CVAT_FIRST_FRAME = "frame_000000"

Size = tuple[int, int]
"""Width and height in pixels."""


class TipParams(Section):
    """How points that mark an instrument's tip become boxes."""

    min_likelihood: Fraction
    box_share: Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True)
class Box:
    """One instrument in one frame, in pixels from the top left."""

    tool: str
    x1: float
    y1: float
    x2: float
    y2: float
    score: float | None = None
    track: int | None = None
    track_in_body: int | None = None
    track_in_view: int | None = None
    tip_x: float | None = None
    tip_y: float | None = None

    @property
    def corners(self) -> tuple[float, float, float, float]:
        """x1, y1, x2, y2."""
        return self.x1, self.y1, self.x2, self.y2

    @classmethod
    def around(cls, tool: str, xs: Sequence[float], ys: Sequence[float], track: int | None = None) -> "Box":
        """The box of a polygon."""
        return cls(tool, min(xs), min(ys), max(xs), max(ys), track=track)


@dataclass(frozen=True)
class LabelledFrame:
    """A frame that somebody looked at. With no boxes, it shows no instrument."""

    origin: Path
    """The label file, or the picture, to name in a message."""
    case: str
    frame: int
    size: Size
    boxes: list[Box] = field(default_factory=list)
    fps: float | None = None
    """The rate that `frame` counts in, where the labels declare it."""
    counts_frames: bool = False
    """Whether `frame` is surely a video's frame. The number in a picture's name could count seconds."""


@dataclass(frozen=True)
class Place:
    """Where a picture belongs, by its name."""

    picture: Path
    case: str
    frame: int
    counts_frames: bool = False

    def labelled(self, size: Size, boxes: list[Box]) -> LabelledFrame:
        """The frame with these boxes."""
        counts_frames = self.counts_frames or self.picture.stem == CVAT_FIRST_FRAME
        return LabelledFrame(self.picture, self.case, self.frame, size, boxes, counts_frames=counts_frames)


@dataclass(frozen=True)
class Reading:
    """What a reader may know besides its label files."""

    root: Path
    """The folder that was given, or the one around the file that was."""
    files: Sequence[Path]
    """All files that were given, labels or not."""
    recordings: Mapping[str, Recording]
    stills_fps: float
    tools: Sequence[str]
    """What class numbers mean, if the labels do not say."""
    account: Account
    stated_fps: float | None = None
    """The rate that the pictures' numbers count in, if the user has said so for these very labels."""
    first_number: int = 0
    """The number of the picture that is a video's first frame."""
    tips: TipParams | None = None
    problems: Problems = field(default_factory=Problems)
    """Where labels disagree with the footage. Reading goes on, so that all problems are listed together."""
    _sizes: dict[tuple[str, bool], Size] = field(default_factory=dict)

    @property
    def pictures(self) -> list[Path]:
        """The pictures among the files, masks left out."""
        return [file for file in self.files if file.suffix.lower() in IMAGE_SUFFIXES and not is_mask(file, self.root)]

    def case_of(self, guess: str) -> str:
        """The case for labels that name none: the recording named like `guess`, or else the only one."""
        case = footage_names([guess], self.recordings)[guess]
        if case not in self.recordings and len(self.recordings) == 1:
            return next(iter(self.recordings))
        return case

    def places(self, pictures: Iterable[Path]) -> dict[Path, Place]:
        """The case and frame that each picture's name gives. Give all the pictures of an export at once."""
        pictures = list(pictures)
        named = read_names(pictures)
        nameless = [picture for picture in pictures if picture not in named]
        if nameless:
            raise UserError(f"{some(nameless, 3)}: is not named like v02_000400 (case, then frame number)")
        cases = {still.case: still.case for still in named.values()}
        for case in cases:
            short = re.sub(r"(?i)[_-](?:frame|image|img)$", "", case)  # `op_frame_25` beside `op.mp4`.
            if case not in self.recordings and short in self.recordings:
                cases[case] = short
        folders = {still.case for still in named.values() if still.case_is_folder}
        if len(folders) == 1 and len(cases) == 1:
            cases = {folder: self.case_of(folder) for folder in folders}
        return {picture: Place(picture, cases[still.case], still.frame) for picture, still in named.items()}

    def size_of(self, case: str, labels: Path, *, stored: bool = False) -> Size:
        """The size of a case's frames, for `labels` that do not state it. `stored` is before pixels are made square."""
        case = footage_names([case], self.recordings)[case]
        if case not in self.recordings:
            raise UserError(f"{labels}: does not give the frames' size, and no footage is named {case}; add --video")
        if (case, stored) not in self._sizes:
            shown = self.recordings[case].size()
            as_stored = self.recordings[case].stored_size()
            self._sizes[case, stored] = as_stored if stored and as_stored[1] == shown[1] else shown
        return self._sizes[case, stored]


class LabelFormat(ABC):
    """One way of storing labels. A subclass needs `name`, `claims` and `read`; the rest is for public sets."""

    name: ClassVar[str]
    """Its value of `data.format`."""
    public: ClassVar[bool] = False
    """Whether it is the layout of one public set, whose case names can be no patient's."""
    aspect: ClassVar[float | None] = None
    """The scene's true width over its height, if the set's pictures were squeezed."""
    mask_values: ClassVar[tuple[int, ...] | None] = None
    """The values that mean an instrument in its masks."""

    @abstractmethod
    def claims(self, file: Path) -> bool:
        """Whether a file holds boxes in this format. It may look into the file, and never raises."""

    @abstractmethod
    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame] | pd.DataFrame:
        """The frames that the claimed `files` label, or a whole box table with its times."""

    def recognises(self, folder: Path) -> bool:
        """Whether a folder is this public set."""
        return False

    def recordings(
        self, folder: Path, stills_fps: float, names: Collection[str], account: Account, problems: Problems
    ) -> dict[str, Recording]:
        """The footage by case. `names` are the cases that the user's tables speak of."""
        return find_recordings([folder], stills_fps, names, problems, account)

    def masks(self, folder: Path, files: Iterable[Path]) -> dict[tuple[str, int], Path]:
        """The mask files by case and frame."""
        masks = read_names(file for file in files if file.suffix.lower() == ".png" and is_mask(file, folder))
        return {(still.case, still.frame): file for file, still in masks.items()}

    def operation(self, case: str) -> str:
        """What the operation that a case shows is called in every source."""
        return case

    def published_part(self, recording: Recording) -> str | None:
        """`train`, `val` or `test`, if the set's authors have published a split by operation."""
        return None
