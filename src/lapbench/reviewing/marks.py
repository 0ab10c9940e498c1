"""Boxes that a person drew on single frames, and the labels that following makes of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, NonNegativeInt, model_validator

from lapbench.analysis.ledger import Entry, Ledger
from lapbench.core.errors import UserError
from lapbench.data.boxes import BOX, COLUMNS, ToolName
from lapbench.reviewing.folder import FolderCase
from lapbench.tracking.spreading import spread
from lapbench.video.excerpts import Excerpts
from lapbench.video.frames import CLOCK_S

FILE = "marks.csv"


class Mark(Entry):
    """One instrument on one frame, in pixels. With no tool and no box, it says that the frame shows none."""

    frame: NonNegativeInt
    time_s: NonNegativeFloat
    x1: float | None = None
    y1: float | None = None
    x2: float | None = None
    y2: float | None = None
    tool: ToolName | None = None

    @property
    def box(self) -> np.ndarray:
        """(4,): x1, y1, x2, y2, or NaN."""
        return np.array([self.x1, self.y1, self.x2, self.y2], float)

    @model_validator(mode="after")
    def be_complete(self) -> Self:
        is_empty = self.tool is None and np.isnan(self.box).all()
        if not is_empty and not self.tool:
            raise ValueError("the box has no tool")
        if not is_empty and not (self.box[2:] > self.box[:2]).all():
            raise ValueError("the box needs x1, y1, x2 and y2, with x2, y2 at its bottom right")
        return self


def marks_in(out: Path) -> Ledger[Mark]:
    """The marks of all cases in the folder of an analysis or an export."""
    return Ledger(out / FILE, Mark)


def _around_one_frame(case: FolderCase, excerpts: Excerpts, marks: Sequence[Mark]) -> pd.DataFrame:
    """The marks of one frame, and their boxes on the frames nearby on which all of them could be followed.

    A detector takes what is not boxed for background, so a frame on which one instrument was lost is left out.
    """
    frame = marks[0].frame
    seconds = case.params.spread_s
    boxed = [mark for mark in marks if mark.tool]
    drawn = pd.DataFrame([mark.model_dump() for mark in boxed or marks[:1]]).astype(dict.fromkeys(BOX, float))
    if not boxed or seconds == 0:
        return drawn
    marked = next(excerpts.around(frame, 0), None)
    if marked is None:
        raise UserError(f"{excerpts.recording.path}: has no frame {frame}, which is marked, or has lost it to damage")
    frames = (each for each in excerpts.around(frame, seconds) if each.index == frame or excerpts.counts(each.index))
    tables = spread(frames, marked, np.array([mark.box for mark in boxed]), case.footage.align)
    followed = pd.concat(rows.assign(tool=mark.tool) for mark, rows in zip(boxed, tables, strict=True))
    is_complete = followed.groupby("frame")["tool"].transform("size") == len(boxed)
    return pd.concat([drawn, followed[is_complete & (followed["frame"] != frame)]])


def labels_of(case: FolderCase, excerpts: Excerpts, marks: Sequence[Mark]) -> pd.DataFrame:
    """A box table of one case's marks, each followed both ways.

    A frame goes by the mark that is nearest to it. Excluded time gets no labels.
    """
    recording = excerpts.recording
    by_frame: dict[int, list[Mark]] = {}
    for mark in marks:
        by_frame.setdefault(mark.frame, []).append(mark)
    marked = np.array(sorted(by_frame))
    parts = []
    for frame in marked:
        rows = _around_one_frame(case, excerpts, by_frame[frame])
        nearest = marked[np.abs(rows["frame"].to_numpy()[:, None] - marked).argmin(axis=1)]
        parts.append(rows[nearest == frame])
    width, height = recording.size()
    labels = pd.concat(parts).assign(case=case.name, width=width, height=height)
    for start_s, end_s in [(0.0, recording.start_s), *recording.excluded_s]:
        labels = labels[~(labels["time_s"] + CLOCK_S).between(start_s, end_s, "left")]
    return labels[COLUMNS].sort_values("frame", kind="stable", ignore_index=True)
