"""Making and clearing a study."""

from pathlib import Path

from lapbench.api.arguments import File, open_workspace, optional_path
from lapbench.core.errors import UserError


def init(folder: File, preset: str = "demo", data: File | None = None, *, upgrade: bool = False) -> None:
    """Makes a study, or with `upgrade` refreshes its code and points it at `data`."""
    from lapbench.study.create import create_study

    create_study(Path(folder), preset, optional_path(data), upgrade)


def prune(study: File | None = None, days: float = 30) -> int:
    """Removes a study's cached per-case results that no run has used for `days`, and returns their size in bytes."""
    from lapbench.core.files import Cache

    if (workspace := open_workspace(study)).root is None:
        raise UserError("this folder is not a study; name one")
    return Cache(workspace.cache_folder, "").prune(days)
