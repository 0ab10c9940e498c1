"""Cholec80-Boxes: `ROI_Labels.csv`, and one picture a second in `Images/`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.account import Account
from lapbench.core.errors import Problems
from lapbench.core.naming import still_of
from lapbench.data.boxes import tool_name
from lapbench.data.formats.cholec import CholecSet, footage_named
from lapbench.data.formats.interface import Box, LabelledFrame, Reading
from lapbench.data.tables import read_table
from lapbench.video.recordings import Recording

LABELS = "ROI_Labels.csv"
BOX_COLUMNS = ["bbox_x", "bbox_y", "bbox_width", "bbox_height"]


class Cholec80Boxes(CholecSet):
    """Every picture of a labelled operation counts: one with no row shows no tool."""

    name = "cholec80_boxes"

    def claims(self, file: Path) -> bool:
        return file.name == LABELS

    def recognises(self, folder: Path) -> bool:
        return (folder / LABELS).is_file()

    def recordings(
        self, folder: Path, stills_fps: float, names: Collection[str], account: Account, problems: Problems
    ) -> dict[str, Recording]:
        """The set has one picture a second, so the step between their numbers is the rate that they count in."""
        found = super().recordings(folder, stills_fps, names, account, problems)
        steps = [step for each in found.values() for step in np.diff(sorted(each.stills))]
        return {case: replace(each, stills_fps=float(min(steps, default=stills_fps))) for case, each in found.items()}

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        table = read_table(files[0], ["framename", "toolname", *BOX_COLUMNS])
        stills = table.text("framename").map(lambda name: still_of(Path(name)))
        table.refuse(stills.isna(), "is not named like Video_41_00123.png", "framename")
        table.account_for(["framename", "toolname", *BOX_COLUMNS], reading.account)
        frames = {}
        for name in {name for name, _ in stills}:
            case = footage_named(name, reading, table.path)
            size = reading.recordings[case].size()
            for number in reading.recordings[case].stills:
                frames[name, number] = LabelledFrame(table.path, case, number, size)
        unknown = pd.Series([still not in frames for still in stills], stills.index)
        table.refuse(unknown, "is not among the pictures", "framename")
        tools = table.text("toolname").map(tool_name).replace("bag", "specimen_bag")
        for still, tool, x, y, width, height in zip(stills, tools, *map(table.numbers, BOX_COLUMNS), strict=True):
            frames[still].boxes.append(Box(tool, x, y, x + width, y + height))
        return list(frames.values())
