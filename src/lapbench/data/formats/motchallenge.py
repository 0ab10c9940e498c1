"""MOTChallenge text: `frame,id,x,y,w,h,conf,...`, with frames and pixels counted from 1."""

from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.files import read_text
from lapbench.data.boxes import BOX, present, with_empty_frames
from lapbench.data.tables import parse

FIELDS = ["frame", "id", "x", "y", "w", "h", "conf", "", "", ""]
MAX_FRAMES = 10_000_000


def read_mot(path: Path, case: str, *, truth: bool) -> pd.DataFrame:
    """A box table with no times or frame size, which the format lacks. Every frame up to the last counts as seen."""
    text = read_text(path)
    delimiter = next((mark for mark in "\t;," if mark in text), " ")
    table = parse(path, text, delimiter, FIELDS, 1)
    if table.cells.empty and truth:
        raise UserError(f"{path}: is empty")
    frame, track = (table.numbers(name, whole=True).astype(int) for name in ("frame", "id"))
    x, y, w, h = (table.numbers(name) for name in "xywh")
    table.refuse((frame < 1) | (frame > MAX_FRAMES), f"is not between 1 and {MAX_FRAMES}", "frame")
    table.refuse((w < 0) | (h < 0), "the box has a negative width or height")
    table.refuse(track < 0, "is no identity; this looks like a file of detections", "id")
    boxes = pd.DataFrame(
        {"case": case, "frame": frame - 1, "x1": x - 1, "y1": y - 1, "x2": x - 1 + w, "y2": y - 1 + h}
    ).assign(tool="object", track=track.astype("Int64"))
    table.refuse(boxes.duplicated(["frame", "track"]), "has two boxes in one frame", "id")
    if truth:  # There, a confidence of 0 marks a box that is not scored.
        boxes = boxes[table.numbers("conf", optional=True) != 0]
    frames = pd.DataFrame({"case": case, "frame": np.arange(frame.max() if len(frame) else 1)})
    return with_empty_frames(boxes, frames.assign(time_s=np.nan, width=np.nan, height=np.nan))


def to_mot(tracks: pd.DataFrame) -> str:
    """One case's tracks."""
    rows = present(tracks).dropna(subset="track").assign(score=lambda rows: rows.get("score", 1.0))
    return "".join(
        f"{frame + 1},{track},{x1 + 1:.2f},{y1 + 1:.2f},{x2 - x1:.2f},{y2 - y1:.2f},{score:.4f},-1,-1,-1\n"
        for frame, track, score, x1, y1, x2, y2 in rows[["frame", "track", "score", *BOX]].itertuples(index=False)
    )
