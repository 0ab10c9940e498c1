"""Checking a study's data, and converting labels."""

from pathlib import Path
from typing import TYPE_CHECKING

from lapbench.api.arguments import File, check_out, open_workspace, read_tracks
from lapbench.core.errors import UserError, some

if TYPE_CHECKING:
    import pandas as pd


def check(study: File | None = None) -> list[str]:
    """Raises with every problem in a study's params and data, or says what the study holds."""
    from lapbench.study.check import check_study

    return check_study(open_workspace(study))


def convert(
    source: File, out: File, *, to: str = "table", video: File | None = None, study: File | None = None
) -> "pd.DataFrame":
    """Reads COCO, Pascal VOC, YOLO or a box table. Writes a box table or, `to="mot"`, a folder of MOTChallenge text."""
    from lapbench.core.files import write_text
    from lapbench.data.account import Account
    from lapbench.data.boxes import Tools, write_boxes
    from lapbench.data.formats.motchallenge import to_mot
    from lapbench.data.formats.registry import format_of, read_labels
    from lapbench.video.finding import find_recordings

    if to not in ("table", "mot"):
        raise UserError(f"--to must be table or mot, not {to}")
    workspace = open_workspace(study)
    if to == "mot":
        table = read_tracks(source)
        if odd := [case for case in table["case"].unique() if Path(case).name != case]:
            raise UserError(f"{source}: the case {some(odd)} cannot be a file's name")
        for case, rows in table.groupby("case"):
            write_text(Path(out, f"{case}.txt"), to_mot(rows))
        return table
    check_out(out, source)
    recordings = find_recordings([Path(video)], workspace.stills_fps) if video else {}
    tools = workspace.params.read("tools", Tools)
    table = read_labels(format_of(Path(source)), Path(source), recordings, workspace.stills_fps, tools, Account())
    write_boxes(Path(out), table)
    return table
