"""Turns what any reader found into one box table, and holds it against the footage."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import Problems, UserError
from lapbench.core.naming import footage_names
from lapbench.data.boxes import BOX, COLUMNS, FRAME, IDENTITIES, KEY, OPTIONAL
from lapbench.data.formats.interface import Box, LabelledFrame, Reading

BOX_FIELDS = [field.name for field in fields(Box)]


def read_each(files: Iterable[Path], read: Callable[[Path], list[LabelledFrame]]) -> list[LabelledFrame]:
    """Reads every file, and raises with the problems of all of them."""
    problems = Problems()
    frames = []
    for file in files:
        with problems.gather():
            frames += read(file)
    problems.raise_any()
    return frames


def to_table(frames: Sequence[LabelledFrame], stills_fps: float) -> pd.DataFrame:
    """A box table whose times are the frame numbers over their rate."""
    rows = []
    for each in frames:
        frame = (each.case, each.frame, each.frame / (each.fps or stills_fps), *each.size)
        boxes = [astuple(box) for box in each.boxes] or [(None,) * len(BOX_FIELDS)]
        rows += [frame + box for box in boxes]
    table = pd.DataFrame(rows, columns=[*FRAME, *BOX_FIELDS])
    table = table.astype(dict.fromkeys([*BOX, "score", "tip_x", "tip_y"], float))
    table = table.astype(dict.fromkeys(IDENTITIES.values(), "Int64"))
    table["tool"] = table["tool"].where(table["tool"].notna(), np.nan)
    stated = [name for name in OPTIONAL if name in table and table[name].notna().any()]
    return table[[*COLUMNS, *stated]].sort_values(KEY, kind="stable", ignore_index=True)


def on_footage(frames: Sequence[LabelledFrame], reading: Reading) -> pd.DataFrame:
    """A box table with the footage's case names and times."""
    table = to_table(frames, reading.stills_fps)
    table["case"] = table["case"].map(footage_names(set(table["case"]), reading.recordings))
    for case, rows in table[table["case"].isin(reading.recordings)].groupby("case"):
        recording = reading.recordings[case]
        if recording.stills:
            table.loc[rows.index, "time_s"] = rows["frame"] / recording.stills_fps
            continue
        times = {frame.index: frame.time_s for frame in recording.frames_at(rows["frame"])}
        table.loc[rows.index, "time_s"] = rows["frame"].map(times)
    if table.empty:
        raise UserError(f"{reading.root}: its labels name no frame")
    return table
