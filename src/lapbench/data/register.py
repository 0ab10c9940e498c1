"""Remembers recordings, so that a case keeps its pseudonym and its side of the split when its video is saved again.

A recording's key is the start of the hash that its files had when the study first saw them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lapbench.core.files import digest, read_json, write_json

KEY_LENGTH = 12


def _load(path: Path) -> dict[str, str]:
    return read_json(path) if path.is_file() else {}


@dataclass
class Register:
    """With no arguments it remembers nothing."""

    by_pictures: dict[str, str] = field(default_factory=dict)
    """Keys by the hash of the coded pictures. It holds no names, so Git keeps it and a clone has it."""
    by_name: dict[str, str] = field(default_factory=dict)
    """Keys by the hash of the case's name, for a video encoded again. Names can be guessed, so it is private."""

    @classmethod
    def load(cls, shared: Path, private: Path) -> "Register":
        """From the files that `save` wrote, where they exist."""
        return cls(_load(shared), _load(private))

    def save(self, shared: Path, private: Path) -> None:
        """`shared` may go into Git; `private` must not."""
        write_json(shared, dict(sorted(self.by_pictures.items())))
        write_json(private, self.by_name)

    def keys(self, recordings: Mapping[str, tuple[str, str]]) -> dict[str, str]:
        """Each case's key, given the hashes of its files and of its pictures. The cases are entered in the register.

        Content counts before names, so a renamed video keeps its key, and a new one under its old name gets another.
        """
        keys: dict[str, str] = {}
        for name, (_, pictures) in recordings.items():
            key = self.by_pictures.get(pictures[:KEY_LENGTH])
            if key and key not in keys.values():
                keys[name] = key
        for name, (files, pictures) in recordings.items():
            if name not in keys:
                candidates = (self.by_name.get(digest(name)), files[:KEY_LENGTH], digest(files)[:KEY_LENGTH])
                keys[name] = next(key for key in candidates if key and key not in keys.values())
            self.by_pictures[pictures[:KEY_LENGTH]] = keys[name]
            self.by_name[digest(name)] = keys[name]
        return keys
