"""The list of cases that the check stage hands on. It maps cases to file names, so it stays out of Git and reports."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from lapbench.core.errors import UserError
from lapbench.core.files import read_text, write_text
from lapbench.data.masks import MaskFile
from lapbench.video.recordings import Recording


class Entry(BaseModel):
    """One case: the footage of one operation in one source. Paths are within the data folder."""

    name: str
    """What the user calls it."""
    digest: str
    """Of the footage."""
    synthetic: bool
    files: list[Path]
    stills: list[int]
    start_s: float
    excluded_s: tuple[tuple[float, float], ...]
    split_key: str = ""
    """What the split's ledger knows it by. It stays the same when the video is saved again."""
    duration_s: float | None = None
    """Of the whole video, as is `last_frame_s`. None for stills."""
    last_frame_s: float | None = None
    start_given: bool = False
    """Whether the cases table gives `start_s`, even as 0."""
    source: str = ""
    optional_source: bool = False
    site: str = ""
    operation: str = ""
    """Equal for the cases that show one operation in several sources. It is safe to publish."""
    terms: str = ""
    aspect: float | None = None
    """The scene's true width over its height, where the pictures were squeezed."""
    stills_fps: float | None = None
    """The rate that this case's stills are numbered in, where it is not the catalog's."""
    published_part: str | None = None
    """`train`, `val` or `test`, where the source's authors have published a split."""
    group: str | None = None
    """The value of the column that `split.group_by` names."""
    masks: dict[int, Path] = {}
    mask_values: tuple[int, ...] | None = None
    masks_digest: str | None = None


class Catalog(BaseModel):
    """The cases, by the names that are safe to publish."""

    stills_fps: float
    cases: dict[str, Entry]
    absent_sources: list[str] = []
    """The optional sources that the data folder does not hold."""

    @property
    def synthetic(self) -> bool:
        """Whether the footage is the phantom's."""
        return any(entry.synthetic for entry in self.cases.values())

    def only(self, cases: Iterable[str]) -> "Catalog":
        """The catalog of these cases."""
        return self.model_copy(update={"cases": {case: self.cases[case] for case in sorted(set(cases))}})

    def key(self, case: str) -> object:
        """What a cached result made from this case's footage and masks depends on."""
        entry = self.cases[case]
        stills_fps = entry.stills_fps or self.stills_fps
        timing = (entry.start_s, entry.start_given, entry.excluded_s, stills_fps)
        return entry.digest, timing, entry.aspect, entry.masks_digest

    def _recording(self, entry: Entry, folder: Path) -> Recording:
        files = [folder / file for file in entry.files]
        if not files[0].exists():
            raise UserError(f"{folder}: no longer holds {entry.name}; run `dvc repro`")
        stills = dict(zip(entry.stills, files, strict=False))
        return Recording(
            path=files[0].parent if stills else files[0],
            later_parts=() if stills else tuple(files[1:]),
            stills=stills,
            stills_fps=entry.stills_fps or self.stills_fps,
            start_s=entry.start_s,
            excluded_s=entry.excluded_s,
        )

    def recordings(self, folder: Path) -> dict[str, Recording]:
        """Each case's footage in the data folder."""
        return {case: self._recording(entry, folder) for case, entry in self.cases.items()}

    def masks(self, folder: Path) -> dict[str, dict[int, MaskFile]]:
        """By case and frame. A case with no masks is left out."""
        return {
            case: {frame: MaskFile(folder / file, entry.mask_values) for frame, file in sorted(entry.masks.items())}
            for case, entry in self.cases.items()
            if entry.masks
        }

    def save(self, path: Path) -> None:
        """Writes JSON."""
        write_text(path, self.model_dump_json(indent=2))

    @classmethod
    def load(cls, path: Path) -> "Catalog":
        """Reads what `save` wrote."""
        return cls.model_validate_json(read_text(path))
