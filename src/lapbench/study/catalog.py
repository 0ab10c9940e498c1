"""The list of cases that the check stage hands on. It maps cases to file names, so it stays out of Git and reports."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from lapbench.core.errors import UserError, some
from lapbench.core.files import read_text, write_text
from lapbench.video.recordings import Recording, find_recordings


class Entry(BaseModel):
    name: str
    digest: str
    synthetic: bool


class Catalog(BaseModel):
    stills_fps: float
    cases: dict[str, Entry]

    @property
    def synthetic(self) -> bool:
        return any(entry.synthetic for entry in self.cases.values())

    def only(self, cases: Iterable[str]) -> "Catalog":
        return Catalog(stills_fps=self.stills_fps, cases={case: self.cases[case] for case in sorted(set(cases))})

    def key(self, case: str) -> tuple[str, float]:
        """What a cached result made from this case's footage depends on."""
        return self.cases[case].digest, self.stills_fps

    def recordings(self, folder: Path) -> dict[str, Recording]:
        found = find_recordings(folder, self.stills_fps)
        if gone := [entry.name for entry in self.cases.values() if entry.name not in found]:
            raise UserError(f"{folder}: no longer holds {some(gone)}; run `dvc repro`")
        return {case: found[entry.name] for case, entry in self.cases.items()}

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2))

    @classmethod
    def load(cls, path: Path) -> "Catalog":
        return cls.model_validate_json(read_text(path))
