"""lapbench's own box table, as a format among the others."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.data.boxes import read_boxes
from lapbench.data.formats.interface import LabelFormat, Reading


class BoxTable(LabelFormat):
    """`boxes.csv` or `boxes.xlsx`."""

    name = "lapbench"

    def claims(self, file: Path) -> bool:
        return file.name.lower() in ("boxes.csv", "boxes.xlsx")

    def read(self, files: Sequence[Path], reading: Reading) -> pd.DataFrame:
        first, *others = files
        for other in others:
            if other.parent == first.parent:
                raise UserError(f"{first.parent}: has both {first.name} and {other.name}; keep one")
        return pd.concat(map(read_boxes, files), ignore_index=True)
