"""The list of cases that the check stage hands on. It maps cases to file names, so it stays out of Git and reports."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from lapbench.core.errors import UserError
from lapbench.core.files import read_text, write_text
from lapbench.video.recordings import Recording


class Entry(BaseModel):
    name: str
    digest: str
    synthetic: bool
    files: list[Path]
    """Within the data folder."""
    stills: list[int]
    start_s: float
    excluded_s: tuple[tuple[float, float], ...]


class Catalog(BaseModel):
    stills_fps: float
    cases: dict[str, Entry]

    @property
    def synthetic(self) -> bool:
        return any(entry.synthetic for entry in self.cases.values())

    def only(self, cases: Iterable[str]) -> "Catalog":
        return Catalog(stills_fps=self.stills_fps, cases={case: self.cases[case] for case in sorted(set(cases))})

    def key(self, case: str) -> object:
        """What a cached result made from this case's footage depends on."""
        entry = self.cases[case]
        return entry.digest, entry.start_s, entry.excluded_s, self.stills_fps

    def _recording(self, entry: Entry, folder: Path) -> Recording:
        first, *later = files = [folder / file for file in entry.files]
        if not first.exists():
            raise UserError(f"{folder}: no longer holds {entry.name}; run `dvc repro`")
        stills = dict(zip(entry.stills, files, strict=False))
        path, parts = (first.parent, ()) if stills else (first, tuple(later))
        return Recording(path, parts, stills, self.stills_fps, entry.start_s, entry.excluded_s)

    def recordings(self, folder: Path) -> dict[str, Recording]:
        return {case: self._recording(entry, folder) for case, entry in self.cases.items()}

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2))

    @classmethod
    def load(cls, path: Path) -> "Catalog":
        return cls.model_validate_json(read_text(path))
