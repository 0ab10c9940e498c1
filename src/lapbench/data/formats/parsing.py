"""Opening label files, so that a damaged one gives a message and no traceback."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from lapbench.core.errors import UserError

MAX_MB = 1000
OPENING_BYTES = 65_536


def opening(path: Path) -> str:
    """The ASCII letters at the start of a file, by which its format is told."""
    try:
        with path.open("rb") as file:
            return file.read(OPENING_BYTES).decode("ascii", "ignore").replace("\0", "")
    except OSError:
        return ""


@contextmanager
def reading_as(path: Path, kind: str) -> Iterator[None]:
    """Turns the errors of taking a parsed file apart into a message that it is not of this `kind`."""
    try:
        yield
    except RecursionError:
        raise UserError(f"{path}: is not {kind}: it is nested too deeply") from None
    except KeyError as error:
        raise UserError(f"{path}: is not {kind}: {error} is missing") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError, ElementTree.ParseError) as error:
        raise UserError(f"{path}: is not {kind}: {error}") from None


def _content(path: Path) -> bytes:
    if path.stat().st_size > MAX_MB * 1e6:
        raise UserError(f"{path}: is larger than the limit of {MAX_MB} MB for labels; split it by case")
    return path.read_bytes()


def read_label_json(path: Path) -> Any:
    """A JSON file's value."""
    with reading_as(path, "JSON"):
        return json.loads(_content(path))


def read_label_xml(path: Path) -> ElementTree.Element:
    """An XML file's root."""
    with reading_as(path, "XML"):
        return ElementTree.fromstring(_content(path))
