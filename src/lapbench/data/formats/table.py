"""lapbench's own box table, as a format among the others."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.naming import footage_names
from lapbench.data.boxes import read_boxes
from lapbench.data.clocks import held_against
from lapbench.data.formats.interface import LabelFormat, Reading
from lapbench.data.table_files import SUFFIXES


class BoxTable(LabelFormat):
    """`boxes.csv` or `boxes.xlsx`."""

    name = "lapbench"

    def claims(self, file: Path) -> bool:
        return file.stem.lower() == "boxes" and file.suffix.lower() in SUFFIXES

    def read(self, files: Sequence[Path], reading: Reading) -> pd.DataFrame:
        top = [file for file in files if file.parent == reading.root]
        tables: list[pd.DataFrame] = []
        for file in top or files:  # Below a table for the whole folder, another is a copy or a draft.
            boxes = read_boxes(file, reading.account)
            boxes["case"] = boxes["case"].map(footage_names(set(boxes["case"]), reading.recordings))
            if any(set(boxes["case"]) & set(other["case"]) for other in tables):
                raise UserError(f"{file}: has boxes of the same cases as {files[0]}; keep one table")
            with reading.problems.gather():
                boxes = held_against(boxes, reading.recordings, file)
            tables.append(boxes)
        reading.account.left_out(
            reading.root, "box tables in subfolders", (file for file in files if top and file not in top)
        )
        return pd.concat(tables, ignore_index=True)
