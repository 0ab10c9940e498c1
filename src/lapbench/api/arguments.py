"""What the operations share in reading their arguments."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from lapbench.core.errors import UserError, some

if TYPE_CHECKING:
    import pandas as pd

    from lapbench.study.workspace import Workspace
    from lapbench.video.recordings import Recording

File = str | PathLike[str]


def optional_path(file: File | None) -> Path | None:
    """A path, or None for an argument that was not given."""
    return None if file is None else Path(file)


def as_paths(files: File | Sequence[File]) -> list[Path]:
    """One file or several, as a list."""
    return [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]


def open_workspace(study: File | None) -> "Workspace":
    """The study that is named or is the current folder, or else the packaged params."""
    from lapbench.study.workspace import Workspace

    return Workspace.open(optional_path(study))


def footage_of(table: "pd.DataFrame", video: File | None, workspace: "Workspace") -> dict[str, "Recording"]:
    """Each case's recording. A lone video serves a lone case whatever its name."""
    if video is None:
        return {}
    from lapbench.video.finding import find_recordings

    cases = sorted(set(table["case"]))
    found = find_recordings([Path(video)], workspace.stills_fps, cases)
    if len(found) == len(cases) == 1:
        return dict(zip(cases, found.values(), strict=True))
    absent = [case for case in cases if case not in found]
    if absent:
        raise UserError(f"{video}: holds no footage of case {some(absent)}; give a folder with a video for each case")
    return found


def read_tracks(path: File) -> "pd.DataFrame":
    """A box table that has identities, or no boxes at all."""
    from lapbench.data.boxes import has_identities, present, read_boxes

    table = read_boxes(Path(path))
    if len(present(table)) and not has_identities(table):
        raise UserError(f"{path}: has no identities in a track column; `lapbench track` adds them to detections")
    return table if "track" in table else table.assign(track=None)
