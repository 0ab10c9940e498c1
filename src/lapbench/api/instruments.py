"""Detection, tracking and APMs, one step at a time."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lapbench.api.arguments import File, footage_of, open_workspace, optional_path, read_tracks
from lapbench.core.errors import UserError

if TYPE_CHECKING:
    import pandas as pd


def _check_table_path(out: File | None, *inputs: File | None) -> None:
    from lapbench.core.outputs import check_output_file

    if out is not None:
        check_output_file(Path(out), [Path(each) for each in inputs if each is not None])


def _write_table(out: File | None, table: "pd.DataFrame") -> None:
    from lapbench.core.outputs import output_file
    from lapbench.data.boxes import write_boxes

    if out is not None:
        with output_file(Path(out)) as path:
            write_boxes(path, table)


def detect(
    source: File,
    out: File | None = None,
    *,
    study: File | None = None,
    weights: File | None = None,
    fps: float | None = None,
    imgsz: int | None = None,
    conf: float | None = None,
    masks: File | None = None,
) -> "pd.DataFrame":
    """The box table of a video or a folder of footage. With `masks`, that folder gets a PNG for each frame."""
    import pandas as pd

    from lapbench.core.outputs import output_folder
    from lapbench.data.footage import open_footage
    from lapbench.detection.mask_files import write_mask

    _check_table_path(out, source, weights)
    workspace = open_workspace(study)
    params = workspace.detect_params(fps=fps, imgsz=imgsz, conf=conf)
    recordings = open_footage([Path(source)], workspace.stills_fps).recordings
    detector = workspace.detector_for(recordings, optional_path(weights))
    if masks is not None and not detector.has_masks:
        raise UserError("--masks needs a detector that was trained on masks, such as that of the instruments preset")
    tables = []
    with ExitStack() as stack:
        folder = None if masks is None else stack.enter_context(output_folder(Path(masks), "masks", recordings))
        for case, recording in recordings.items():
            watch = partial(write_mask, folder, case, recording) if folder else None
            frames = recording.distinct_frames(params.fps)
            tables.append(detector.detect(case, frames, **params.model_dump(exclude={"fps"}), watch=watch))
    table = pd.concat(tables, ignore_index=True)
    _write_table(out, table)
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
    from lapbench.data.boxes import read_boxes
    from lapbench.data.clocks import held_against
    from lapbench.tracking.linking import link

    _check_table_path(out, boxes, video)
    workspace = open_workspace(study)
    table = read_boxes(Path(boxes))
    footage = footage_of(table, video, workspace)
    tracks = link(held_against(table, footage, Path(boxes)), workspace.tracker(tracker), footage)
    _write_table(out, tracks)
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
    """Each case's APMs. With `video`, the boxes are followed in it. With `out`, the pages are written there too."""
    from lapbench.data.clocks import held_against
    from lapbench.data.footage import context_of_tracks
    from lapbench.data.timeline import find_phases
    from lapbench.motion.apm import measure
    from lapbench.motion.settings import MotionParams

    if overlay and (video is None or out is None):
        raise UserError("--overlay needs --video and --out")
    workspace = open_workspace(study)
    params = workspace.params.read("motion", MotionParams)
    table = read_tracks(tracks)
    footage = footage_of(table, video, workspace)
    table = held_against(table, footage, Path(tracks))
    by_case = dict(iter(table.groupby("case")))
    context = context_of_tracks(table, optional_path(video), footage, optional_path(cases), optional_path(intervals))
    phases_of = find_phases(Path(phases), list(by_case), footage) if phases else {}
    results = {}
    with ExitStack() as stack:
        pages = None
        if out is not None:
            from lapbench.analysis.track_pages import track_pages

            pages = stack.enter_context(
                track_pages(Path(out), Path(tracks), by_case, context.cases, workspace, overlay)
            )
        for case, rows in by_case.items():
            recording = context.cut(case, footage[case]) if case in footage else None
            scene = None
            if recording is not None:
                from lapbench.analysis.instruments import FollowSettings, follow_table

                followed = follow_table(rows, recording, FollowSettings.read(workspace.params))
                rows = followed.tracks
                scene = followed.scene
            measured = measure(rows, params, scene, phases_of.get(case), context.left_out_s(case))
            synthetic = recording.is_synthetic() if recording else case.startswith("synthetic_")
            results[case] = measured.apms | {"synthetic": synthetic}
            if pages is not None:
                pages.add(case, rows, measured, recording, synthetic)
    return results
