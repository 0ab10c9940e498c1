"""Boxes on stills, one label file for each: Pascal VOC and YOLO text."""

from collections.abc import Callable, Sequence
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
from PIL import Image

from lapbench.core.errors import Problems, UserError
from lapbench.core.files import read_text
from lapbench.core.naming import IMAGE_SUFFIXES, still_of
from lapbench.data.boxes import BOX, COLUMNS, KEY, tool_name
from lapbench.data.tables import parse

Row = dict[str, object]


def frame_row(image: Path, width: int, height: int, fps: float) -> Row:
    if (named := still_of(image)) is None:
        raise UserError(f"{image}: is not named like v02_000400 (case, then frame number)")
    return {"case": named[0], "frame": named[1], "time_s": named[1] / fps, "width": width, "height": height}


def box_table(rows: Sequence[Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    table = table.reindex(columns=[*COLUMNS, *table.columns.difference(COLUMNS)]).astype({"tool": object})
    return table.sort_values(KEY, kind="stable", ignore_index=True)


def _read_each(files: Sequence[Path], rows_of: Callable[[Path], list[Row]]) -> pd.DataFrame:
    problems, rows = Problems(), []
    for file in files:
        with problems.gather():
            rows += rows_of(file)
    problems.raise_any()
    return box_table(rows)


def read_voc(folder: Path, fps: float) -> pd.DataFrame:
    """Lists such as `ImageSets` are not used: they put frames of one operation on both sides of a split."""

    def rows_of(path: Path) -> list[Row]:
        try:
            root = ElementTree.parse(path).getroot()
            frame = frame_row(path, int(root.findtext("size/width", "")), int(root.findtext("size/height", "")), fps)
            tags = dict(zip(BOX, ("xmin", "ymin", "xmax", "ymax"), strict=True))
            return [
                frame
                | {"tool": tool_name(item.findtext("name", ""))}
                | {name: float(item.findtext(f"bndbox/{tag}", "")) for name, tag in tags.items()}
                for item in root.iter("object")
            ] or [frame]
        except (ElementTree.ParseError, ValueError) as error:
            raise UserError(f"{path}: is not a Pascal VOC file ({error})") from None

    files = [file for file in sorted(folder.rglob("[!.]*.xml")) if not file.stem.endswith("_flip")]
    if not files:
        raise UserError(f"{folder}: has no Pascal VOC files, such as Annotations/v02_000400.xml")
    return _read_each(files, rows_of)


def read_yolo(folder: Path, fps: float, tools: Sequence[str]) -> pd.DataFrame:
    """Class numbers follow `classes.txt` or `obj.names` where there is one, and otherwise `tools`."""
    for listing in (*folder.rglob("classes.txt"), *folder.rglob("obj.names")):
        tools = [tool_name(line) for line in read_text(listing).splitlines() if line.strip()]
    labels = {still_of(file): file for file in folder.rglob("[!.]*.txt")}

    def rows_of(image: Path) -> list[Row]:
        with Image.open(image) as opened:
            frame, (width, height) = frame_row(image, *opened.size, fps), opened.size
        if (path := labels.get(still_of(image))) is None:  # YOLO's way of saying that a picture shows nothing.
            return [frame]
        table = parse(path, read_text(path).replace("\t", " "), " ", ["class", "x", "y", "w", "h"], 1)
        number, x, y, w, h = (table.numbers(name, whole=name == "class") for name in table.cells)
        table.refuse(~number.isin(range(len(tools))), f"is not one of the {len(tools)} tools", "class")
        table.refuse((x > 1) | (y > 1) | (w < 0) | (h < 0), "YOLO boxes are fractions of the picture")
        corners = zip((x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height, strict=True)
        return [
            frame | {"tool": tools[int(own)], **dict(zip(BOX, box, strict=True))}
            for own, box in zip(number, corners, strict=True)
        ] or [frame]

    images = [
        file for file in sorted(folder.rglob("[!.]*")) if file.suffix.lower() in IMAGE_SUFFIXES and still_of(file)
    ]
    if not set(labels) & set(map(still_of, images)):
        raise UserError(f"{folder}: has no pictures with YOLO labels, such as v02_000400.jpg and v02_000400.txt")
    return _read_each(images, rows_of)
