"""What made a page: the code, the data, the models and the settings."""

import json
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from lapbench.core.files import digest, digest_files
from lapbench.core.version import __version__

SHORT_HASH = 10
# What decides a study's results. Its dvc.lock and reports change with every run, and do not count as changes.
SOURCES = ("src", "stages", "plugins", "dvc.yaml", "params.yaml")


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def commit_of(root: Path) -> str | None:
    """The commit that a study or a checkout is at, and whether it has changed since. None outside Git."""
    if not (root / ".git").exists():
        return None
    commit = _git(root, "rev-parse", "--verify", "--quiet", f"--short={SHORT_HASH}", "HEAD")
    if commit and _git(root, "status", "--porcelain", "--", *SOURCES):
        return f"{commit}, with uncommitted changes"
    return commit or None


@cache
def running_code() -> str:
    """The version of this code, with its commit if it runs from a study or a checkout."""
    package = Path(__file__).resolve().parents[1]
    commit = commit_of(package.parents[1]) if package.parent.name == "src" else None
    return f"lapbench {__version__} (commit {commit})" if commit else f"lapbench {__version__}"


def with_hash(name: str, files: Iterable[Path]) -> str:
    """A name, and the start of a hash of the files' contents."""
    return f"{name} (hash {digest_files(files)[:SHORT_HASH]})"


def _without_folders(value: Any) -> Any:
    """A path on this machine may name a person or a ward, so only its file's name is shown."""
    if isinstance(value, str) and (value.startswith(("/", "~", "..")) or PureWindowsPath(value).is_absolute()):
        return PureWindowsPath(value).name
    return value


def _leaves(values: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", json.dumps(_without_folders(value), ensure_ascii=False).replace('"', "")


def flat_settings(values: Mapping[str, Any]) -> dict[str, str]:
    """Nested params as text, by keys such as `model.k`."""
    return dict(_leaves(values, ""))


@dataclass(frozen=True)
class Provenance:
    """Each field is text for a reader."""

    code: list[str] = field(default_factory=lambda: [running_code()])
    data: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def settings_hash(self) -> str:
        """Equal for two pages only if all their settings are."""
        return digest(sorted(self.settings.items()))[:SHORT_HASH]

    @classmethod
    def joined(cls, parts: Iterable["Provenance"]) -> "Provenance":
        """For a page on several results. A setting on which they differ lists each value."""
        parts = list(parts)
        values: dict[str, list[str]] = {}
        for part in parts:
            for key, value in part.settings.items():
                values.setdefault(key, []).append(value)
        return cls(
            code=_distinct(line for part in parts for line in part.code) or [running_code()],
            data=_distinct(line for part in parts for line in part.data),
            models=_distinct(line for part in parts for line in part.models),
            settings={key: " or ".join(_distinct(each)) for key, each in values.items()},
        )


def _distinct(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(lines))
