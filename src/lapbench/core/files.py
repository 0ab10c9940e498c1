"""Writing files whole or not at all, and caching results by what they were made from."""

import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lapbench.core.errors import UserError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a temporary path, with the same suffix, that takes the place of `path` if the block succeeds."""
    if path.is_dir():
        raise UserError(f"{path}: is a folder, and a file name is needed")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def copy_file(source: Path, out: Path) -> None:
    """Whole or not at all."""
    with atomic(out) as partial:
        shutil.copyfile(source, partial)


def read_text(path: Path) -> str:
    """A UTF-8 file. Refuses by name any other."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path}: is not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def write_text(path: Path, text: str) -> None:
    """As UTF-8, whole or not at all."""
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def read_json(path: Path) -> Any:
    """The file's value. Refuses by name what is not JSON."""
    try:
        return json.loads(read_text(path))
    except ValueError as error:
        raise UserError(f"{path}: is not valid JSON: {error}") from None
    except RecursionError:
        raise UserError(f"{path}: is nested too deeply to be read") from None


def to_json(value: Any) -> str:
    """Indented, and with no NaN, which JSON lacks."""
    return json.dumps(value, indent=2, allow_nan=False, ensure_ascii=False)


def write_json(path: Path, value: Any) -> None:
    """Whole or not at all."""
    write_text(path, to_json(value) + "\n")


def digest_files(paths: Iterable[Path]) -> str:
    """A hash of the files' contents, in the order given. Their names play no part."""
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def digest(*values: object) -> str:
    """A hash of strings, numbers, params and containers of them."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    """Results that outlive a stage's outputs, which DVC deletes before each rerun."""

    folder: Path
    code: str

    def path(self, key: object, suffix: str) -> Path:
        """Where the file for `key` lies, or will lie."""
        return self.folder / (digest(self.code, key) + suffix)

    def get(self, key: object, suffix: str, make: Callable[[Path], object]) -> Path:
        """The file for `key`, which `make(path)` writes if it is not there yet."""
        path = self.path(key, suffix)
        if not path.exists():
            with atomic(path) as partial:
                make(partial)
        with suppress(OSError):  # A shared cache can hold other users' files.
            os.utime(path)  # `touch` would leave an empty file if `prune` had just removed this one.
        return path

    def prune(self, days: float) -> int:
        """Removes what has not been used for so long, and returns its size in bytes."""
        oldest = time.time() - days * 86_400
        removed_bytes = 0
        for path in list(self.folder.rglob("*")):
            with suppress(FileNotFoundError):  # A running stage may have moved it.
                status = path.stat()
                if path.is_file() and status.st_mtime < oldest:
                    path.unlink()
                    removed_bytes += status.st_size
        return removed_bytes
