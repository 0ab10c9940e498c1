"""Detection, tracking and APMs, one step at a time."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lapbench.api.arguments import File, check_out, footage_of, open_workspace, optional_path, read_tracks
from lapbench.core.errors import UserError

if TYPE_CHECKING:
    import pandas as pd


def detect(
    source: File,
    out: File | None = None,
    *,
    study: File | None = None,
    weights: File | None = None,
    fps: float | None = None,
    imgsz: int | None = None,
    conf: float | None = None,
) -> "pd.DataFrame":
    """The box table of a video or a folder of footage."""
    import pandas as pd

    from lapbench.data.boxes import write_boxes
    from lapbench.video.finding import find_recordings

    check_out(out, source, weights)
    workspace = open_workspace(study)
    params = workspace.detect_params(fps=fps, imgsz=imgsz, conf=conf)
    recordings = find_recordings([Path(source)], workspace.stills_fps)
    detector = workspace.detector_for(recordings, optional_path(weights))
    settings = params.model_dump(exclude={"fps"})
    table = pd.concat(
        [detector.detect(case, each.distinct_frames(params.fps), **settings) for case, each in recordings.items()],
        ignore_index=True,
    )
    if out is not None:
        write_boxes(Path(out), table)
    return table


def track(
    boxes: File,
    out: File | None = None,
    *,
    tracker: str | None = None,
    video: File | None = None,
    study: File | None = None,
) -> "pd.DataFrame":
    """A box table with identities."""
    from lapbench.data.boxes import read_boxes, write_boxes
    from lapbench.tracking.linking import link

    check_out(out, boxes, video)
    workspace, table = open_workspace(study), read_boxes(Path(boxes))
    footage = footage_of(table, video, workspace)
    tracks = link(table, workspace.tracker(tracker), footage)
    if out is not None:
        write_boxes(Path(out), tracks)
    return tracks


def apm(
    tracks: File,
    *,
    video: File | None = None,
    study: File | None = None,
    out: File | None = None,
    cases: File | None = None,
    intervals: File | None = None,
    phases: File | None = None,
    overlay: bool = False,
) -> dict[str, dict[str, Any]]:
    """Each case's APMs. With `out`, their pages are written there too."""
    from lapbench.data.context import Context
    from lapbench.data.timeline import find_phases
    from lapbench.motion.apm import measure
    from lapbench.motion.settings import MotionParams

    if overlay and (video is None or out is None):
        raise UserError("--overlay needs --video and --out")
    workspace, table = open_workspace(study), read_tracks(tracks)
    params, footage = workspace.params.read("motion", MotionParams), footage_of(table, video, workspace)
    by_case = dict(iter(table.groupby("case")))
    context = Context.read(optional_path(cases), optional_path(intervals)).named_as(by_case, strict=False)
    phases_of = find_phases(Path(phases), list(by_case)) if phases else {}
    pages, results = None, {}
    if out is not None:
        from lapbench.analysis.pages import Pages

        pages = Pages(Path(out), overlay)
    for case, rows in by_case.items():
        recording = footage.get(case)
        measured = measure(rows, params, recording, phases_of.get(case), context.left_out_s(case))
        synthetic = recording.is_synthetic() if recording else case.startswith("synthetic_")
        results[case] = measured.apms | {"synthetic": synthetic}
        if pages:
            pages.begin(case, keep=("tracks.csv", "grades.csv"))
            pages.add_motion(case, rows, measured, recording, synthetic)
    if pages:
        pages.write([], context.cases)
    return results
