"""What was understood of the user's files, and what was left out. Every reader reports here."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lapbench.core.errors import some


@dataclass
class Account:
    """Its lines name the user's files and columns, so they are printed and never stored in a report."""

    lines: list[str] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)

    def understood(self, path: Path, meaning: str) -> None:
        """Records how a file or folder was read."""
        self.lines.append(f"{path}: {meaning}")

    def left_out(self, path: Path, what: str, names: Iterable[object]) -> None:
        """Records the parts of a file or folder that were not used, if there are any."""
        listed = list(names)
        if listed:
            self.lines.append(f"{path}: not used: {len(listed)} {what} ({some(listed, 5)})")

    def use(self, files: Iterable[Path]) -> None:
        """Marks files as read."""
        self.used.update(files)

    def settle(self, folder: Path, files: Iterable[Path]) -> None:
        """Names the `files` of `folder` that no reader has used."""
        unused = [file for file in files if file not in self.used]
        for suffix in Counter(file.suffix.lower() for file in unused):
            alike = [file.relative_to(folder) for file in unused if file.suffix.lower() == suffix]
            self.left_out(folder, f"{suffix or 'other'} file{'s' if len(alike) > 1 else ''}", alike)
