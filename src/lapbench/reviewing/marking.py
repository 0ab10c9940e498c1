"""One case's marks under review."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from lapbench.core.errors import UserError
from lapbench.data.boxes import BOX, present
from lapbench.reviewing.folder import FolderCase
from lapbench.reviewing.marks import Mark, labels_of, marks_in
from lapbench.video.excerpts import Excerpts
from lapbench.video.frames import CLOCK_S


class NewMark(BaseModel):
    """What the page asks for: a box in fractions of the picture, on the frame that shows at `time_s`."""

    model_config = ConfigDict(allow_inf_nan=False)

    time_s: float
    box: tuple[float, float, float, float] | None = None
    tool: str | None = None


class Marker:
    """Adds, lists and removes one case's marks."""

    def __init__(self, out: Path, case: FolderCase) -> None:
        self._case = case
        self._ledger = marks_in(out)

    @cached_property
    def _excerpts(self) -> Excerpts:
        return Excerpts(self._case.recording())

    @cached_property
    def _scale(self) -> np.ndarray:
        return np.tile(self._case.recording().size(), 2)

    def _shown(self, rows: pd.DataFrame) -> list[dict[str, object]]:
        """`time_s`, `until_s` when the next frame shows, `tool`, and `box` in fractions of the picture."""
        times_s = self._excerpts.times_s
        until_s = times_s.shift(-1).fillna(times_s + 1).reindex(rows["frame"]).fillna(0)
        boxes = (rows[BOX].to_numpy(float) / self._scale).round(4).tolist()
        return [
            {"frame": row.frame, "time_s": row.time_s, "until_s": end_s, "tool": row.tool, "box": row.tool and box}
            for row, end_s, box in zip(rows.itertuples(), until_s, boxes, strict=True)
        ]

    def marks(self) -> list[dict[str, object]]:
        """In the order in which they were made."""
        marks = self._ledger.of(self._case.name)
        return self._shown(pd.DataFrame([mark.model_dump() for mark in marks])) if marks else []

    def followed(self) -> list[dict[str, object]]:
        """The boxes that `lapbench labels` would make of the marks."""
        marks = self._ledger.of(self._case.name)
        if not marks:
            raise UserError("Mark an instrument first.")
        return self._shown(present(labels_of(self._case, self._excerpts, marks)))

    def add(self, new: NewMark) -> None:
        """A box takes the place of the statement that its frame is empty."""
        times_s = self._excerpts.times_s
        place = max(int(times_s.searchsorted(new.time_s + CLOCK_S, side="right")) - 1, 0)
        values = {"case": self._case.name, "frame": int(times_s.index[place]), "tool": new.tool}
        values["time_s"] = round(float(times_s.iloc[place]), 6)
        if new.box:
            values |= zip(BOX, (np.clip(new.box, 0, 1) * self._scale).round(1).tolist(), strict=True)
        mark = Mark.model_validate(values)
        if not self._excerpts.counts(mark.frame):
            raise UserError("This time is excluded, so nothing is learnt from it.")
        with self._ledger.editing() as marks:
            on_frame = [each for each in marks if each.case == mark.case and each.frame == mark.frame]
            if on_frame and not mark.tool:
                raise UserError("This frame already has a mark. Remove that first.")
            marks[:] = [*(each for each in marks if each.tool or each not in on_frame), mark]

    def remove(self, frame: int, tool: str | None) -> None:
        """Removes the last mark of this tool on this frame."""
        with self._ledger.editing() as marks:
            wanted = (self._case.name, frame, tool)
            places = [place for place, each in enumerate(marks) if (each.case, each.frame, each.tool) == wanted]
            if not places:
                raise UserError("There is no such mark.")
            del marks[places[-1]]
