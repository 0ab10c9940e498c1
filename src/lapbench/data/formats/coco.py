"""COCO JSON, which CVAT reads and writes as "COCO 1.0"."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.files import read_json
from lapbench.data.boxes import BOX, KEY, looked_at, present, tool_name
from lapbench.data.formats.stills import box_table, frame_row


def image_name(case: str, frame: int) -> str:
    return f"{case}_{frame:06d}.jpg"


def corners(x: float, y: float, width: float, height: float) -> dict[str, float]:
    return dict(zip(BOX, (float(x), float(y), float(x + width), float(y + height)), strict=True))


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


def read_coco(path: Path, fps: float) -> pd.DataFrame:
    try:
        coco = read_json(path)
        tools = {each["id"]: tool_name(each["name"]) for each in coco["categories"]}
        frames = {
            each["id"]: frame_row(path.parent / each["file_name"], int(each["width"]), int(each["height"]), fps)
            for each in coco["images"]
        }
        rows = [
            frames[each["image_id"]] | corners(*each["bbox"]) | {"tool": tools[each["category_id"]]}
            for each in coco["annotations"]
        ]
        used = {each["image_id"] for each in coco["annotations"]}
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path}: is not COCO JSON with boxes ({type(error).__name__}: {error})") from None
    return box_table([*rows, *(frame for image, frame in frames.items() if image not in used)])
