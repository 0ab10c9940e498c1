"""Writes the phantom as a data folder: video files and label tables, like any user's."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from lapbench.core.files import write_text
from lapbench.core.params import RunParams
from lapbench.core.workers import fan_out
from lapbench.data.tables import to_csv
from lapbench.phantom.encoding import write_h264
from lapbench.phantom.operation import Operation, PhantomParams
from lapbench.video.frames import SYNTHETIC_TAG


def _film(params: PhantomParams, number: int, folder: Path) -> dict[str, pd.DataFrame]:
    operation = Operation(params, number)
    path = folder / "videos" / f"{operation.case}.mp4"
    write_h264(path, operation.frames(), (params.width, params.height), operation.fps, SYNTHETIC_TAG)
    return operation.tables()


def generate(params: PhantomParams, folder: Path, run: RunParams) -> None:
    """Fills `folder` with `videos/`, the label tables and `truth/`."""
    tables = defaultdict(list)
    for case in fan_out(
        lambda number, _: _film(params, number, folder), range(params.cases), run, "Simulating operations"
    ):
        for name, table in case.items():
            tables[name].append(table)
    for name, parts in tables.items():
        write_text(folder / f"{name}.csv", to_csv(pd.concat(parts, ignore_index=True).round(6)))
