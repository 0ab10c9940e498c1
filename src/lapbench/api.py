"""The operations behind the command line. Each imports what it needs when called, so that light ones start fast.

A mistake in the input raises `lapbench.UserError`.
"""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lapbench.core.errors import UserError, some
from lapbench.core.progress import say

if TYPE_CHECKING:
    import pandas as pd

    from lapbench.study.workspace import Workspace
    from lapbench.video.frames import Frame
    from lapbench.video.recordings import Recording

__all__ = [
    "analyze",
    "apm",
    "check",
    "convert",
    "detect",
    "export",
    "init",
    "prune",
    "read_frames",
    "score_boxes",
    "score_grades",
    "score_tracks",
    "track",
]

File = str | PathLike[str]


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _paths(files: File | Sequence[File]) -> list[Path]:
    return [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]


def _workspace(study: File | None) -> "Workspace":
    from lapbench.study.workspace import Workspace

    return Workspace.open(_path(study))


def _check_out(out: File | None, *inputs: File | None) -> None:
    """Called before the work, so that none of it is lost and no input is written over."""
    if out is not None and Path(out).exists():
        if Path(out).is_dir():
            raise UserError(f"{out}: is a folder, and a file name is needed")
        if any(Path(each).resolve() == Path(out).resolve() for each in inputs if each is not None):
            raise UserError(f"{out}: is also an input; choose another --out")


def _footage(table: "pd.DataFrame", video: File | None, workspace: "Workspace") -> dict[str, "Recording"]:
    """Each case's recording. A lone video serves a lone case whatever its name."""
    if video is None:
        return {}
    from lapbench.video.finding import find_recordings

    cases = sorted(set(table["case"]))
    found = find_recordings([Path(video)], workspace.stills_fps, cases)
    if len(found) == len(cases) == 1:
        return dict(zip(cases, found.values(), strict=True))
    if absent := [case for case in cases if case not in found]:
        raise UserError(f"{video}: holds no footage of case {some(absent)}; give a folder with a video for each case")
    return found


def _read_tracks(path: File) -> "pd.DataFrame":
    from lapbench.data.boxes import has_identities, present, read_boxes

    table = read_boxes(Path(path))
    if len(present(table)) and not has_identities(table):
        raise UserError(f"{path}: has no identities in a track column; `lapbench track` adds them to detections")
    return table if "track" in table else table.assign(track=None)


def _note_unmatched(truth: "pd.DataFrame", other: "pd.DataFrame", path: File) -> None:
    from lapbench.data.boxes import KEY, looked_at

    frames = looked_at(truth)
    if absent := len(frames) - len(frames.merge(looked_at(other), on=KEY)):
        say(f"{path} has no row for {absent} of the truth's {len(frames)} frames; they count as holding no tool.")


def read_frames(path: File, fps: float | None = None) -> Iterator["Frame"]:
    """Yields a video's frames, with `.time_s`, `.index` and `.image`. Sample n is the one nearest to n/fps seconds."""
    from lapbench.video.frames import decode, nearest

    return nearest(decode(Path(path), fps), fps)


def init(folder: File, preset: str = "demo", data: File | None = None, *, upgrade: bool = False) -> None:
    """Makes a study, or with `upgrade` refreshes its code and points it at `data`."""
    from lapbench.study.create import create_study

    create_study(Path(folder), preset, _path(data), upgrade)


def check(study: File | None = None) -> list[str]:
    """Raises with every problem in a study's params and data, or says what the study holds."""
    from lapbench.study.check import check_study

    return check_study(_workspace(study))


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
    workspace = _workspace(study)
    settings = workspace.detect_params(fps=fps, imgsz=imgsz, conf=conf)
    Path(out).mkdir(parents=True, exist_ok=True)
    from lapbench.study.analysis import Analysis
    from lapbench.study.pages import Pages

    analysis = Analysis(workspace, _path(weights), tracker, settings)
    return analysis.run(_paths(videos), Pages(Path(out), overlay), _path(cases), _path(intervals), _path(phases))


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

    _check_out(out, source, weights)
    workspace = _workspace(study)
    params = workspace.detect_params(fps=fps, imgsz=imgsz, conf=conf)
    recordings = find_recordings([Path(source)], workspace.stills_fps)
    detector = workspace.detector_for(recordings, _path(weights))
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

    _check_out(out, boxes, video)
    workspace, table = _workspace(study), read_boxes(Path(boxes))
    footage = _footage(table, video, workspace)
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
    from lapbench.data.timeline import find_phases
    from lapbench.motion.apm import measure
    from lapbench.motion.settings import MotionParams
    from lapbench.study.context import Context

    if overlay and (video is None or out is None):
        raise UserError("--overlay needs --video and --out")
    workspace, table = _workspace(study), _read_tracks(tracks)
    params, footage = workspace.params.read("motion", MotionParams), _footage(table, video, workspace)
    by_case = dict(iter(table.groupby("case")))
    context = Context.read(_path(cases), _path(intervals)).named_as(by_case, strict=False)
    phases_of = find_phases(Path(phases), list(by_case)) if phases else {}
    pages, results = None, {}
    if out is not None:
        from lapbench.study.pages import Pages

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


def export(
    videos: File | Sequence[File],
    out: File,
    *,
    frames: int = 40,
    study: File | None = None,
    weights: File | None = None,
) -> Path:
    """Writes `frames` frames of each video with the detector's boxes for CVAT, and returns the archive's path."""
    from lapbench.video.finding import find_recordings

    if frames < 1:
        raise UserError(f"frames must be at least 1, not {frames}")
    workspace = _workspace(study)
    recordings = find_recordings(_paths(videos), workspace.stills_fps)
    detector = workspace.detector_for(recordings, _path(weights))
    from lapbench.study.labelling import export_frames

    export_frames(recordings, detector, workspace.detect_params(), frames, Path(out))
    return Path(out, "cvat.zip")


def convert(
    source: File, out: File, *, to: str = "table", video: File | None = None, study: File | None = None
) -> "pd.DataFrame":
    """Reads COCO, Pascal VOC, YOLO or a box table. Writes a box table or, `to="mot"`, a folder of MOTChallenge text."""
    from lapbench.core.files import write_text
    from lapbench.data.boxes import Tools, write_boxes
    from lapbench.data.motchallenge import to_mot
    from lapbench.study.formats import format_of, read_labels
    from lapbench.video.finding import find_recordings

    if to not in ("table", "mot"):
        raise UserError(f"--to must be table or mot, not {to}")
    workspace = _workspace(study)
    if to == "mot":
        table = _read_tracks(source)
        if odd := [case for case in table["case"].unique() if Path(case).name != case]:
            raise UserError(f"{source}: the case {some(odd)} cannot be a file's name")
        for case, rows in table.groupby("case"):
            write_text(Path(out, f"{case}.txt"), to_mot(rows))
        return table
    _check_out(out, source)
    recordings = find_recordings([Path(video)], workspace.stills_fps) if video else {}
    tools = workspace.params.read("tools", Tools)
    table = read_labels(format_of(Path(source)), Path(source), recordings, workspace.stills_fps, tools)
    write_boxes(Path(out), table)
    return table


def prune(study: File | None = None, days: float = 30) -> int:
    """Removes a study's cached per-case results that no run has used for `days`, and returns their size in bytes."""
    from lapbench.core.files import Cache

    if (workspace := _workspace(study)).root is None:
        raise UserError("this folder is not a study; name one")
    return Cache(workspace.cache_folder, "").prune(days)


def score_grades(
    predictions: File,
    *,
    study: File | None = None,
    tau: float | None = None,
    against: File | None = None,
    report: File | None = None,
) -> dict[str, Any]:
    """Scores with intervals, as means over repeats and seeds. A file with several scales gives them by scale.

    `against` is a second file, to give paired differences from. `report` is a page to write.
    """
    from lapbench.core.params import Fraction
    from lapbench.difficulty.scoring import score_file

    _check_out(report, predictions, against)
    workspace = _workspace(study)
    tau = workspace.params.read("score.tau", Fraction) if tau is None else tau
    if not 0 <= tau <= 1:
        raise UserError(f"tau must lie between 0 and 1, not {tau}")
    scores = score_file(Path(predictions), _path(against), workspace.reference() if study else None, tau)
    if report is not None:
        from lapbench.report.grades import file_section
        from lapbench.report.page import write_page

        synthetic = bool(study) and workspace.synthetic
        sections = [file_section(scale, each, synthetic) for scale, each in scores.items()]
        write_page(Path(report), "lapbench scores", [], sections, synthetic)
    return scores if len(scores) > 1 else next(iter(scores.values()))


def score_tracks(truth: File, tracks: File, identity: str = "operation") -> dict[str, Any]:
    """Scores box tables or MOTChallenge text, on the frames that the truth lists."""
    from lapbench.data.boxes import IDENTITIES, check_same_footage, is_box_table, present
    from lapbench.data.motchallenge import read_mot
    from lapbench.tracking import scoring

    paths = [Path(truth), Path(tracks)]
    tables = {at: _read_tracks(path) for at, path in enumerate(paths) if is_box_table(path)}
    cases = sorted({case for table in tables.values() for case in table["case"]}) or ["sequence"]
    if len(tables) == 1 and len(cases) > 1:
        raise UserError(f"{paths[next(iter(tables))]}: has several cases, but MOTChallenge text holds only one")
    true, given = (tables[at] if at in tables else read_mot(paths[at], cases[0], truth=not at) for at in (0, 1))
    if present(true).empty:
        raise UserError(f"{truth}: holds no boxes to score against")
    if len(tables) == 2:
        check_same_footage(true, given, paths)
        _note_unmatched(true, given, tracks)
    if IDENTITIES.get(identity) not in true:
        raise UserError(f"{truth}: has no identities of the kind {identity}; the kinds are {some(IDENTITIES)}")
    return scoring.score_tracks(true, given, IDENTITIES[identity])


def score_boxes(truth: File, boxes: File) -> dict[str, Any]:
    """mAP, on the frames that the truth lists."""
    from lapbench.data.boxes import check_same_footage, present, read_boxes
    from lapbench.detection import scoring

    true, given = read_boxes(Path(truth)), read_boxes(Path(boxes))
    if present(true).empty:
        raise UserError(f"{truth}: holds no boxes to score against")
    check_same_footage(true, given, [Path(truth), Path(boxes)])
    _note_unmatched(true, given, boxes)
    if strange := sorted(set(given["tool"].dropna()) - set(true["tool"].dropna())):
        say(f"{boxes}: the truth holds no {some(strange)}, so those boxes are not scored.")
    return scoring.score_boxes(true, given) | {"confusion": scoring.confusion(true, given)}
