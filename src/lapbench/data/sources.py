"""The data sets of a study: where each lies, what it labels, and what is read from it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import pandas as pd
from pydantic import AfterValidator, Field, PositiveFloat

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some
from lapbench.core.naming import files_in, footage_names
from lapbench.core.params import Section
from lapbench.data.formats.interface import LabelFormat, TipParams
from lapbench.data.formats.registry import FORMATS, Format, public_set_in, read_labels
from lapbench.data.table_files import label_file
from lapbench.data.tables import read_table
from lapbench.video.recordings import Recording, still_size

SourceName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
ONLY_SOURCE = "data"


def _within_data_folder(folder: str) -> str:
    if PurePosixPath(folder).is_absolute() or ".." in PurePosixPath(folder).parts:
        raise ValueError("must be a folder within the data folder, such as site_a")
    return folder


class SourceParams(Section):
    folder: Annotated[str, AfterValidator(_within_data_folder)]
    format: Format
    site: str
    terms: str
    labels: list[Literal["boxes", "masks"]]
    optional: bool = False
    """True skips the source if its folder is absent."""
    stills_fps: PositiveFloat | None = None
    """None: `data.stills_fps`."""
    mask_values: tuple[int, ...] | None = None
    """The pixel values that mean an instrument. None: the format's, or else every value but 0."""


class DataParams(Section):
    folder: str
    format: Format
    stills_fps: PositiveFloat
    terms: str
    sources: dict[SourceName, SourceParams] = Field(default_factory=dict)
    """With none, the whole folder is one source, in `format`."""
    tips: TipParams | None = None


@dataclass(frozen=True)
class Source:
    """One data set in the data folder."""

    name: str
    params: SourceParams
    folder: Path
    stills_fps: float
    tips: TipParams | None

    @property
    def format(self) -> LabelFormat:
        """Its reader."""
        return FORMATS[self.params.format]

    @property
    def mask_values(self) -> tuple[int, ...] | None:
        """The pixel values that mean an instrument."""
        return self.params.mask_values or self.format.mask_values

    def recordings(self, names: Collection[str], account: Account, problems: Problems) -> dict[str, Recording]:
        """The footage by the source's own case names. `names` are the cases that tables speak of."""
        return self.format.recordings(self.folder, self.stills_fps, names, account, problems)

    def boxed_names(self) -> set[str]:
        """The cases that a box table names, which say what files are the parts of one."""
        path = label_file(self.folder, "boxes") if self.params.format == "lapbench" else None
        return set(read_table(path, ["case"]).text("case")) if path else set()

    def boxes(
        self, recordings: Mapping[str, Recording], tools: Sequence[str], account: Account, problems: Problems
    ) -> pd.DataFrame:
        """The box table, with the source's own case names."""
        return read_labels(
            self.params.format,
            self.folder,
            recordings,
            self.stills_fps,
            tools,
            account,
            tips=self.tips,
            problems=problems,
        )

    def masks(self, recordings: Mapping[str, Recording], account: Account) -> dict[str, dict[int, Path]]:
        """The mask files by case and frame."""
        files = self.format.masks(self.folder, files_in(self.folder))
        cases = footage_names({case for case, _ in files}, recordings)
        masks: dict[str, dict[int, Path]] = defaultdict(dict)
        lone = []
        for (name, frame), file in files.items():
            recording = recordings.get(cases[name])
            if recording is None or (recording.stills and frame not in recording.stills):
                lone.append(file.name)
            else:
                masks[cases[name]][frame] = file
        if not masks:
            raise UserError(f"{self.folder}: has no masks named like its frames, such as masks/v02_000400.png")
        # Part of a public set may be fetched. Among the user's own masks, one with no picture is a mistake.
        if lone and not self.format.public:
            raise UserError(f"{self.folder}: has no frame for the masks {some(lone)}")
        account.left_out(self.folder, "masks with no picture", lone)
        account.use(files.values())
        for case, by_frame in masks.items():
            size = recordings[case].size()
            for file in by_frame.values():
                if still_size(file) != size:
                    raise UserError(f"{file}: is not {size[0]}×{size[1]} pixels, as the frames of {case} are")
        return dict(masks)


def find_sources(folder: Path, data: DataParams, problems: Problems) -> list[Source]:
    """The sources that the data folder holds."""
    if not data.sources:
        kind = public_set_in(folder) if data.format == "lapbench" and not label_file(folder, "boxes") else None
        kind = kind or data.format
        labels: list[Literal["boxes", "masks"]] = ["masks"] if FORMATS[kind].mask_values else ["boxes"]
        whole = SourceParams(folder=".", format=kind, site="", terms=data.terms, labels=labels)
        return [Source(ONLY_SOURCE, whole, folder, data.stills_fps, data.tips)]
    sources = []
    for name, params in data.sources.items():
        if (folder / params.folder).is_dir():
            stills_fps = params.stills_fps or data.stills_fps
            sources.append(Source(name, params, folder / params.folder, stills_fps, data.tips))
        elif not params.optional:
            problems.add(f"{folder}: has no folder {params.folder}, which data.sources.{name} in params.yaml names")
    if not sources:
        expected = some(params.folder for params in data.sources.values())
        raise UserError(f"{folder}: holds none of the folders {expected}; give the folder that is around them")
    return sources
