"""MOTChallenge text: `frame,id,x,y,w,h,conf,...`, with frames and pixels counted from 1."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.naming import footage_names, plain_path
from lapbench.data.boxes import BOX, UNKNOWN_TOOL, looked_at, present, tool_name, with_empty_frames
from lapbench.data.formats.frames import read_each
from lapbench.data.formats.interface import MAX_FRAMES, Box, LabelFormat, LabelledFrame, Reading
from lapbench.data.formats.parsing import opening
from lapbench.data.tables import Table, parse, read_table_text
from lapbench.video.finding import MotSequence

FIELDS = ["frame", "id", "x", "y", "w", "h", "conf", "class", "", ""]
FIRST_LINE = re.compile(r"\s*\d+(?:\.0*)?(?:\s*,\s*-?\d[\d.eE+-]*){5,9}\s*(?:\n|$)")
# The format cannot say which frames were labelled, so lapbench lists them in a file with this suffix.
FRAMES_SUFFIX = ".frames"


def _read_rows(path: Path) -> tuple[Table, pd.DataFrame]:
    """The cells, and from them `frame` from 0, the corners in pixels from 0, `track` and `conf`."""
    text = read_table_text(path)
    delimiter = next((mark for mark in "\t;," if mark in text), " ")
    table = parse(path, text, delimiter, FIELDS, 1)
    frame, track = (table.numbers(name, whole=True).astype(int) for name in ("frame", "id"))
    x, y, w, h = (table.numbers(name) for name in "xywh")
    table.refuse((frame < 1) | (frame > MAX_FRAMES), f"is not between 1 and {MAX_FRAMES}", "frame")
    table.refuse((w < 0) | (h < 0), "the box has a negative width or height")
    rows = pd.DataFrame({"frame": frame - 1, "x1": x - 1, "y1": y - 1, "x2": x - 1 + w, "y2": y - 1 + h})
    rows = rows.assign(track=track.astype("Int64"), conf=table.numbers("conf", optional=True))
    table.refuse(rows.duplicated(["frame", "track"]) & (track >= 0), "has two boxes in one frame", "id")
    return table, rows


def _sequence_folder(path: Path) -> Path | None:
    """The folder around `gt/gt.txt`."""
    folder = plain_path(path).parent
    return folder.parent if folder.name == "gt" else None


def _labelled_frames(table: Table, rows: pd.DataFrame) -> np.ndarray:
    """From 0: those that lapbench has listed, or all of the sequence, or all up to the last box."""
    listing = table.path.with_suffix(FRAMES_SUFFIX)
    if listing.is_file():
        listed = parse(listing, read_table_text(listing), ",", ["frame"], 1).numbers("frame", whole=True)
        return np.union1d(listed.to_numpy(int) - 1, rows["frame"])
    folder = _sequence_folder(table.path)
    length = MotSequence.of(folder).length if folder else None
    if length is not None:
        if length > MAX_FRAMES:
            raise UserError(f"{folder}: seqLength in seqinfo.ini is above the limit of {MAX_FRAMES}")
        table.refuse(rows["frame"] >= length, f"is past the {length} frames that seqinfo.ini declares", "frame")
    return np.arange(length or (rows["frame"].max() + 1 if len(rows) else 1))


def read_mot(path: Path, case: str, *, truth: bool) -> pd.DataFrame:
    """A box table for scoring. It has no times, frame size or kinds of tool, which the text alone does not give."""
    table, rows = _read_rows(path)
    if rows.empty and truth:
        raise UserError(f"{path}: is empty")
    table.refuse(rows["track"] < 0, "is no identity; this looks like a file of detections", "id")
    frames = pd.DataFrame({"case": case, "frame": _labelled_frames(table, rows)})
    if truth:  # There, a confidence of 0 marks a box that is not scored.
        rows = rows[rows["conf"] != 0]
    boxes = rows.assign(case=case, tool="object")
    return with_empty_frames(boxes, frames.assign(time_s=np.nan, width=np.nan, height=np.nan))


def write_mot(tracks: pd.DataFrame, path: Path) -> None:
    """Writes one case's tracks and, if the text would imply other labelled frames, the list of them beside it."""
    rows = present(tracks).dropna(subset="track").assign(score=lambda rows: rows.get("score", 1.0))
    lines = [
        f"{frame + 1},{track},{x1 + 1:.2f},{y1 + 1:.2f},{x2 - x1:.2f},{y2 - y1:.2f},{score:.4f},-1,-1,-1\n"
        for frame, track, score, x1, y1, x2, y2 in rows[["frame", "track", "score", *BOX]].itertuples(index=False)
    ]
    path.write_text("".join(lines), newline="")
    labelled = looked_at(tracks)["frame"].tolist()
    if rows.empty or labelled != list(range(rows["frame"].max() + 1)):
        path.with_suffix(FRAMES_SUFFIX).write_text("".join(f"{frame + 1}\n" for frame in labelled), newline="")


def _tools(table: Table, reading: Reading) -> pd.Series:
    """By line. Class numbers count from 1 in `labels.txt`, which CVAT writes beside the boxes."""
    listing = table.path.with_name("labels.txt")
    if not listing.is_file():
        reading.account.understood(table.path, f"there is no labels.txt beside it, so each tool is {UNKNOWN_TOOL}")
        return pd.Series(UNKNOWN_TOOL, table.cells.index)
    names = dict(enumerate((tool_name(line) for line in read_table_text(listing).split("\n") if line.strip()), 1))
    reading.account.use([listing])
    reading.account.understood(listing, f"the classes are: {', '.join(f'{n} {tool}' for n, tool in names.items())}")
    tools = table.numbers("class", optional=True, whole=True).map(names)
    table.refuse(tools.isna(), f"is not one of the {len(names)} tools in labels.txt", "class")
    return tools


def _check_sequence(sequence: MotSequence, case: str, path: Path, reading: Reading) -> None:
    recording = reading.recordings.get(footage_names([case], reading.recordings)[case])
    if recording is None or recording.stills or sequence.length is None:
        return
    count = len(recording.timing().times_s)
    if abs(count - sequence.length) > 1:
        raise UserError(
            f"{path}: its seqinfo.ini declares {sequence.length} frames, but {recording.path} has {count}. The labels "
            "were made at another frame rate, or on a part of the video"
        )


def _read_file(path: Path, reading: Reading) -> list[LabelledFrame]:
    table, rows = _read_rows(path)
    folder = _sequence_folder(path)
    sequence = MotSequence.of(folder) if folder else MotSequence()
    case = reading.case_of(folder.name if folder else path.stem)
    _check_sequence(sequence, case, path, reading)
    size = sequence.size or reading.size_of(case, path)
    frames = {
        number: LabelledFrame(path, case, number, size, fps=sequence.fps, counts_frames=True)
        for number in _labelled_frames(table, rows).tolist()
    }
    ignored = (rows["conf"] == 0) & (folder is not None)
    reading.account.left_out(path, "boxes marked as ignored", (f"line {line}" for line in rows.index[ignored]))
    has_scores = rows["conf"].between(0, 1).all() and (rows.loc[~ignored, "conf"] < 1).any()
    for row in rows.assign(tool=_tools(table, reading))[~ignored].itertuples():
        score = row.conf if has_scores else None
        track = row.track if row.track >= 0 else None
        frames[row.frame].boxes.append(Box(row.tool, row.x1, row.y1, row.x2, row.y2, score, track))
    reading.account.use([path.with_suffix(FRAMES_SUFFIX), path.parent.parent / "seqinfo.ini"])
    return list(frames.values())


class MotChallenge(LabelFormat):
    """`CASE/gt/gt.txt` with `CASE/seqinfo.ini`, or a tracker's `CASE.txt`. Detections in `det/` are not labels."""

    name = "mot"

    def claims(self, file: Path) -> bool:
        if file.suffix.lower() != ".txt" or file.parent.name == "det":
            return False
        return file.name == "gt.txt" or bool(FIRST_LINE.match(opening(file)))

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        return read_each(files, lambda path: _read_file(path, reading))
