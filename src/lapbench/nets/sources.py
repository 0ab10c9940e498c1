"""What the name of a weights file in params.yaml stands for. Nothing here needs torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from lapbench.core.errors import UserError

_study: ContextVar[Path | None] = ContextVar("study", default=None)


@contextmanager
def relative_to(study: Path | None) -> Iterator[None]:
    """Within the block, relative paths count from this study, as they do when its stages run."""
    token = _study.set(study)
    try:
        yield
    finally:
        _study.reset(token)


def is_remote(source: str) -> bool:
    """Whether it is `hf:OWNER/REPO/FILE` or a web address, and not a path."""
    return source.startswith(("hf:", "https://", "http://"))


def local_file(source: str) -> Path:
    """The file at a path. An experiment's temporary copy of a study finds it in the study, which DVC names."""
    path = Path(_study.get() or os.environ.get("DVC_ROOT", ""), Path(source).expanduser())
    if not path.is_file():
        raise UserError(f"{path}: no such weights file")
    return path
