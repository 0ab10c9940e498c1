"""DeepLabCut's CSV: the tips that it has followed through a video, or that somebody has marked on stills."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from lapbench.core.errors import UserError, some
from lapbench.core.naming import folder_case
from lapbench.data.boxes import UNKNOWN_TOOL, tool_name
from lapbench.data.formats.frames import read_each
from lapbench.data.formats.interface import Box, LabelFormat, LabelledFrame, Reading
from lapbench.data.formats.parsing import opening
from lapbench.data.headers import HEADER_WITHIN_LINES, LONGEST_HEADER
from lapbench.data.tables import Table, parse, read_table_text

FIRST_LINE = re.compile(r'(?im)^ *"?scorer"? *([,;\t])')
HEADER_ROWS = ("scorer", "individuals", "bodyparts", "coords")


@dataclass(frozen=True)
class Point:
    """One followed point."""

    name: str
    """In lower case, with the individual's name first if there is one."""
    columns: dict[str, str]
    """The table's columns of `x`, `y` and `likelihood`."""


def _read_points(path: Path) -> tuple[Table, list[Point], list[str]]:
    """The table, its points, and the columns before them, which name each row's frame or picture."""
    text = read_table_text(path)
    first_line = FIRST_LINE.search(text)
    delimiter = first_line[1] if first_line else ","
    lines = text.split("\n")
    header = {}
    header_lines = 0
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        row = next(csv.reader([line[:LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True), None) or [""]
        if row[0].strip().lower() in HEADER_ROWS:
            header[row[0].strip().lower()] = row
            header_lines = number
    if "bodyparts" not in header or len(header.get("coords", [])) != len(header["bodyparts"]):
        raise UserError(f"{path}: is not DeepLabCut's CSV, which begins with the rows scorer, bodyparts and coords")
    coords = [cell.strip().lower() for cell in header["coords"]]
    individuals = header.get("individuals", [""] * len(coords))
    points: dict[str, Point] = {}
    names = [f"column {number}" for number in range(1, len(coords) + 1)]
    for column, individual, part, coord in zip(names, individuals, header["bodyparts"], coords, strict=False):
        if coord in ("x", "y", "likelihood"):
            name = tool_name(f"{individual} {part}")
            points.setdefault(name, Point(name, {})).columns[coord] = column
    if not points or any(not {"x", "y"} <= set(point.columns) for point in points.values()):
        raise UserError(f"{path}: each body part needs a column x and a column y")
    table = parse(path, "\n".join(lines[header_lines:]), delimiter, names, header_lines + 1)
    return table, list(points.values()), names[: coords.index("x")]


def _tool_of(point: Point, tools: Sequence[str]) -> str:
    named = [tool for tool in tools if re.search(f"(?<![a-z]){re.escape(tool)}(?![a-z])", point.name)]
    return max(named, key=len, default=UNKNOWN_TOOL)


def _tips(points: Sequence[Point], path: Path, reading: Reading) -> list[Point]:
    """Each tip is one instrument, so the other points on an instrument must not count."""
    tips = [point for point in points if "tip" in point.name]
    others = [point for point in points if point not in tips]
    tipped = {_tool_of(point, reading.tools) for point in tips}
    # A point that is called by a tool's name alone, or with a side, is that tool's tip.
    plain = [
        point for point in others if re.sub(r"_?(?:left|right|\d+)_?", "", point.name) in set(reading.tools) - tipped
    ]
    tips += plain if len(points) > 1 else others
    if not tips:
        raise UserError(
            f"{path}: any of {some(point.name for point in points)} could be an instrument's tip. Name the tips like "
            "hook_tip or left_grasper_tip"
        )
    reading.account.left_out(path, "points that are no tip", (point.name for point in points if point not in tips))
    meanings = some((f"{point.name} ({_tool_of(point, reading.tools)})" for point in tips), 20)
    reading.account.understood(path, f"the tips are {meanings}")
    return tips


def _places(table: Table, index_columns: Sequence[str], reading: Reading) -> list[tuple[str, int]]:
    """A result is named `VIDEODLC_...csv` and lists frames. Labels list pictures, `labeled-data/VIDEO/img025.png`."""
    if table.cells[index_columns[-1]].str.contains("[A-Za-z]").any():
        pictures = [PureWindowsPath(*cells) for cells in table.cells[list(index_columns)].to_numpy()]
        paths = [table.path.parent / picture.as_posix() for picture in pictures]
        places = reading.places(paths)
        return [(places[path].case, places[path].frame) for path in paths]
    name, marker, _ = table.path.stem.partition("DLC")
    guess = name.rstrip("_") if marker or name in reading.recordings else folder_case(table.path)
    case = guess if marker else reading.case_of(guess)
    return [(case, int(number)) for number in table.numbers(index_columns[-1], whole=True)]


def _read_file(path: Path, reading: Reading) -> list[LabelledFrame]:
    params = reading.tips
    if params is None:
        raise UserError(f"{path}: needs data.tips in params.yaml; `lapbench init . --upgrade` adds it")
    table, points, index_columns = _read_points(path)
    if table.cells.empty or not index_columns:
        raise UserError(f"{path}: lists no frames")
    places = _places(table, index_columns, reading)
    sizes = {case: reading.size_of(case, path, stored=True) for case in {case for case, _ in places}}
    frames = [LabelledFrame(path, case, number, sizes[case], counts_frames=True) for case, number in places]
    for track, point in enumerate(_tips(points, path, reading), 1):
        values = {name: table.numbers(column, optional=True).to_numpy() for name, column in point.columns.items()}
        likelihoods = values.get("likelihood", np.ones(len(frames)))
        tool = _tool_of(point, reading.tools)
        for frame, x, y, likelihood in zip(frames, values["x"], values["y"], likelihoods, strict=True):
            # DeepLabCut gives a position in every frame, also where the point is out of view.
            if likelihood >= params.min_likelihood and np.isfinite(x + y):
                half = params.box_share * min(frame.size) / 2
                box = Box(tool, x - half, y - half, x + half, y + half, likelihood, track, tip_x=x, tip_y=y)
                frame.boxes.append(box)
    return frames


class DeepLabCut(LabelFormat):
    """Each tip is one track. The file gives no frame size, so it needs the footage."""

    name = "deeplabcut"

    def claims(self, file: Path) -> bool:
        return file.suffix.lower() == ".csv" and bool(FIRST_LINE.search(opening(file).replace("\r", "\n")))

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        return read_each(files, lambda path: _read_file(path, reading))
