"""Commands that take videos: their frames, their analysis, and frames to label."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lapbench.api.arguments import File, as_paths, open_workspace, optional_path
from lapbench.core.errors import UserError

if TYPE_CHECKING:
    from lapbench.video.frames import Frame


def read_frames(path: File, fps: float | None = None) -> Iterator["Frame"]:
    """Yields a video's frames, with `.time_s`, `.index` and `.image`. Sample n is the one nearest to n/fps seconds."""
    from lapbench.video.frames import decode, nearest

    return nearest(decode(Path(path), fps), fps)


def analyze(
    videos: File | Sequence[File],
    out: File,
    *,
    study: File | None = None,
    weights: File | None = None,
    cases: File | None = None,
    intervals: File | None = None,
    phases: File | None = None,
    overlay: bool = False,
    tracker: str | None = None,
    fps: float | None = None,
    imgsz: int | None = None,
    conf: float | None = None,
) -> Path:
    """Writes each case's tracks, APMs and grades under `out`, and returns the path of the page."""
    workspace = open_workspace(study)
    settings = workspace.detect_params(fps=fps, imgsz=imgsz, conf=conf)
    from lapbench.analysis.batch import analyse_all
    from lapbench.analysis.case import CaseAnalysis

    analysis = CaseAnalysis(workspace, optional_path(weights), tracker, settings, overlay)
    tables = (optional_path(cases), optional_path(intervals), optional_path(phases))
    return analyse_all(analysis, as_paths(videos), Path(out), *tables)


def export(
    videos: File | Sequence[File],
    out: File,
    *,
    frames: int = 40,
    study: File | None = None,
    weights: File | None = None,
) -> Path:
    """Writes `frames` frames of each video to label, with boxes if there is a detector. Returns the archive's path."""
    if frames < 1:
        raise UserError(f"frames must be at least 1, not {frames}")
    workspace = open_workspace(study)
    from lapbench.analysis.export import export_footage

    return export_footage(as_paths(videos), Path(out), frames, workspace, optional_path(weights))
