"""Checking a study's data, and converting labels."""

from pathlib import Path
from typing import TYPE_CHECKING

from lapbench.api.arguments import File, open_workspace, read_tracks
from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some
from lapbench.core.naming import files_in
from lapbench.core.progress import say

if TYPE_CHECKING:
    import pandas as pd

    from lapbench.video.recordings import Recording


def check(study: File | None = None) -> list[str]:
    """Raises with every problem in a study's params and data, or says what the study holds."""
    from lapbench.study.check import check_study

    return check_study(open_workspace(study))


def _labels_footage(source: Path, video: File | None, fps: float, kind: str | None) -> dict[str, "Recording"]:
    """The footage that is named, or else what lies in the folder of labels."""
    from lapbench.data.footage import known_cases
    from lapbench.data.formats.registry import FORMATS
    from lapbench.video.finding import find_recordings

    if video is not None:
        return find_recordings([Path(video)], fps, known_cases([Path(video)]))
    if not source.is_dir():
        return {}
    # Labels can be converted with no footage, and with footage that a study would refuse.
    return FORMATS[kind or "lapbench"].recordings(source, fps, known_cases([source]), Account(), Problems())


def _write_mot(source: File, out: Path) -> "pd.DataFrame":
    from lapbench.core.outputs import output_folder
    from lapbench.data.formats.motchallenge import FRAMES_SUFFIX, write_mot

    table = read_tracks(source)
    cases = list(table["case"].unique())
    odd = [case for case in cases if Path(case).name != case]
    if odd:
        raise UserError(f"{source}: the case {some(odd)} cannot be a file's name")
    with output_folder(out, "convert", cases) as staging:
        for case, rows in table.groupby("case"):
            write_mot(rows, staging / f"{case}.txt")
        if any(staging.glob(f"*{FRAMES_SUFFIX}")):
            say(
                f"MOTChallenge text cannot say which frames were labelled, so CASE{FRAMES_SUFFIX} lists them. Keep it "
                "beside the text. Other programs ignore it, and count boxes on unlabelled frames as false."
            )
    return table


def convert(
    source: File,
    out: File,
    *,
    to: str = "table",
    video: File | None = None,
    study: File | None = None,
    stills_fps: float | None = None,
    first_number: int = 0,
) -> "pd.DataFrame":
    """Reads labels in any known format and writes a box table or, `to="mot"`, turns tracks into MOTChallenge text.

    `stills_fps` is the rate that the numbers in the pictures' names count in. `first_number` is the number of the
    picture that shows the video's first frame.
    """
    from lapbench.core.outputs import check_output_file, output_file
    from lapbench.data.boxes import Tools, write_boxes
    from lapbench.data.formats.registry import public_set_in, read_labels
    from lapbench.data.sources import DataParams
    from lapbench.data.summary import describe_boxes

    if to not in ("table", "mot"):
        raise UserError(f"--to must be table or mot, not {to}")
    if stills_fps is not None and not 0 < stills_fps < float("inf"):
        raise UserError(f"--stills-fps must be above 0, not {stills_fps}")
    if first_number and video is None:
        raise UserError("--first-number needs --video")
    workspace = open_workspace(study)
    if to == "mot":
        return _write_mot(source, Path(out))
    source = Path(source)
    check_output_file(Path(out), [source])
    kind = public_set_in(source) if source.is_dir() else None
    fps = stills_fps or workspace.stills_fps
    recordings = _labels_footage(source, video, fps, kind)
    tools = workspace.params.read("tools", Tools)
    tips = workspace.params.read("data", DataParams).tips
    account = Account()
    table = read_labels(
        kind, source, recordings, fps, tools, account, stated_fps=stills_fps, first_number=first_number, tips=tips
    )
    if video is not None:
        unfilmed = sorted(set(table["case"]) - set(recordings))
        if unfilmed:
            raise UserError(f"{video}: holds no footage of case {some(unfilmed)}, only of {some(recordings)}")
    if source.is_dir():
        account.use(file for recording in recordings.values() for file in recording.files)
        account.settle(source, [file for file in files_in(source) if file != Path(out)])
        account.left_out(source, "cases with no labels", sorted(set(recordings) - set(table["case"])))
    for line in (*account.lines, *describe_boxes(table, recordings, source)):
        say(line)
    with output_file(Path(out)) as partial:
        write_boxes(partial, table)
    return table
