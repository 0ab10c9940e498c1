"""Writes the phantom as a data folder: video files and label tables, like any user's."""

from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import av
import pandas as pd

from lapbench.core.files import atomic, write_text
from lapbench.core.params import RunParams
from lapbench.core.workers import fan_out
from lapbench.data.tables import to_csv
from lapbench.phantom.operation import Operation, PhantomParams
from lapbench.video.frames import SYNTHETIC_TAG


def _film(params: PhantomParams, number: int, folder: Path) -> dict[str, pd.DataFrame]:
    operation = Operation(params, number)
    with atomic(folder / "videos" / f"{operation.case}.mp4") as path, av.open(str(path), "w") as container:
        container.metadata["comment"] = SYNTHETIC_TAG
        rate = Fraction(operation.fps).limit_denominator(1001)
        options = {"preset": "superfast", "crf": "21", "threads": "1"}  # The bytes depend on the thread count.
        stream = container.add_stream("libx264", rate, options, width=params.width, height=params.height)
        assert isinstance(stream, av.VideoStream)
        for image in operation.frames():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode(None))
    return operation.tables()


def generate(params: PhantomParams, folder: Path, run: RunParams) -> None:
    tables = defaultdict(list)
    for case in fan_out(
        lambda number, _: _film(params, number, folder), range(params.cases), run, "Simulating operations"
    ):
        for name, table in case.items():
            tables[name].append(table)
    for name, parts in tables.items():
        write_text(folder / f"{name}.csv", to_csv(pd.concat(parts, ignore_index=True).round(6)))
