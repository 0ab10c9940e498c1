"""COCO JSON, which CVAT reads and writes as "COCO 1.0", and Roboflow and Label Studio export."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.naming import UPLOAD_PREFIX
from lapbench.data.boxes import BOX, KEY, looked_at, present, tool_name
from lapbench.data.formats.frames import read_each
from lapbench.data.formats.interface import Box, LabelFormat, LabelledFrame, Reading
from lapbench.data.formats.parsing import opening, read_label_json, reading_as
from lapbench.data.formats.shapes import turned

# CVAT's attributes that are read, or that say nothing about a box.
KNOWN_ATTRIBUTES = {"track_id", "rotation", "keyframe", "occluded", "outside", "score"}


def image_name(case: str, frame: int) -> str:
    """A still's name that gives its case and frame."""
    return f"{case}_{frame:06d}.jpg"


def to_coco(boxes: pd.DataFrame, tools: Sequence[str], frames: pd.DataFrame | None = None) -> dict[str, Any]:
    """The boxes of `tools` on `frames`, which are the table's own unless given."""
    frames = looked_at(boxes if frames is None else frames).assign(image=lambda rows: rows.index + 1)
    rows = present(boxes).merge(frames[[*KEY, "image"]], on=KEY)
    rows = rows[rows["tool"].isin(tools)].assign(score=lambda rows: rows.get("score", 1.0))
    return {
        "images": [
            {"id": row.image, "file_name": image_name(row.case, row.frame), "width": row.width, "height": row.height}
            for row in frames.itertuples()
        ],
        "categories": [{"id": number, "name": tool} for number, tool in enumerate(tools, 1)],
        "annotations": [
            {"id": number, "image_id": image, "category_id": tools.index(tool) + 1, "score": score, "iscrowd": 0}
            | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1), "segmentation": []}
            for number, (image, tool, score, x1, y1, x2, y2) in enumerate(
                rows[["image", "tool", "score", *BOX]].itertuples(index=False), 1
            )
        ],
    }


def _box(annotation: Mapping[str, Any], tool: str) -> Box:
    attributes = annotation.get("attributes") or {}
    track = attributes.get("track_id", annotation.get("track_id"))
    track = None if track is None else int(track)
    if not annotation.get("bbox"):
        points = [value for polygon in annotation["segmentation"] for value in polygon]
        return Box.around(tool, points[0::2], points[1::2], track)
    score = annotation.get("score", attributes.get("score"))
    x, y, width, height = map(float, annotation["bbox"])
    box = Box(tool, x, y, x + width, y + height, None if score is None else float(score), track)
    return turned(box, float(attributes.get("rotation") or 0))


def _picture(path: Path, file_name: str) -> Path:
    name = PureWindowsPath(file_name)
    # Label Studio keeps uploads in a folder named by the project's number.
    is_upload = name.parent.name.isdecimal() and name.parent.parent.name in ("images", "upload")
    return path.parent / (name.name if is_upload and UPLOAD_PREFIX.match(name.name) else name.as_posix().lstrip("/"))


def _read_file(path: Path, reading: Reading) -> list[LabelledFrame]:
    coco = read_label_json(path)
    if isinstance(coco, list):
        raise UserError(
            f"{path}: is a bare list of COCO results, which gives neither the pictures' sizes nor the tools' names. "
            'Put it under "annotations" in a file that has the "images" and "categories" of the data set'
        )
    frames = {}
    ignored = set()
    with reading_as(path, "COCO JSON with boxes"):
        tools = {each["id"]: tool_name(each["name"]) for each in coco["categories"]}
        pictures = {image["id"]: _picture(path, image["file_name"]) for image in coco["images"]}
        if len(set(pictures.values())) < len(coco["images"]):
            raise UserError(f"{path}: two of its images have one id or one name; export each video's task by itself")
        places = reading.places(pictures.values())
        for image in coco["images"]:
            size = int(image["width"]), int(image["height"])
            frames[image["id"]] = places[pictures[image["id"]]].labelled(size, [])
        for annotation in coco["annotations"]:
            for key, known in (("image_id", frames), ("category_id", tools)):
                if annotation[key] not in known:
                    raise UserError(f"{path}: a box has the {key} {annotation[key]}, which the file does not list")
            attributes = annotation.get("attributes") or {}
            ignored |= set(attributes) - KNOWN_ATTRIBUTES
            # CVAT marks every mask drawn with the brush as a crowd.
            if annotation.get("iscrowd") and not isinstance(annotation.get("segmentation"), dict):
                raise UserError(f"{path}: a box is marked iscrowd; draw one box for each instrument, or delete it")
            if not attributes.get("outside"):
                frames[annotation["image_id"]].boxes.append(_box(annotation, tools[annotation["category_id"]]))
    reading.account.left_out(path, "attributes", sorted(ignored))
    return list(frames.values())


class Coco(LabelFormat):
    """The images' names give their case and frame."""

    name = "coco"

    def claims(self, file: Path) -> bool:
        if file.suffix.lower() != ".json":
            return False
        text = opening(file)
        is_other_list = text.lstrip().startswith("[") and '"image_id"' not in text
        return not is_other_list and any(f'"{key}"' in text for key in ("file_name", "image_id", "images", "licenses"))

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        return read_each(files, lambda path: _read_file(path, reading))
