"""Reads the boxes of any supported format, with case names as the footage has them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.data.boxes import read_boxes
from lapbench.data.formats import cholec
from lapbench.data.formats.coco import read_coco
from lapbench.data.formats.stills import read_voc, read_yolo
from lapbench.video.recordings import Recording

Format = Literal["lapbench", "voc", "yolo", "coco", "m2cai16", "cholec80_boxes", "cholectrack20"]
PUBLIC = ("m2cai16", "cholec80_boxes", "cholectrack20")


def label_file(folder: Path, name: str) -> Path | None:
    """`NAME.csv` or `NAME.xlsx`, in any letter case."""
    found = [path for path in sorted(folder.iterdir()) if path.name.lower() in (f"{name}.csv", f"{name}.xlsx")]
    if len(found) > 1:
        raise UserError(f"{folder}: has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def format_of(path: Path) -> Format:
    if path.is_dir():
        return "voc" if any(path.rglob("*.xml")) else "coco" if any(path.rglob("*.json")) else "yolo"
    return "coco" if path.suffix.lower() == ".json" else "lapbench"


def stills_rate(kind: Format, recordings: Mapping[str, Recording], stated: float) -> float:
    """Cholec80-Boxes has one picture a second, so the step between their numbers is the rate that they count in."""
    steps = [step for each in recordings.values() for step in np.diff(sorted(each.stills))]
    return float(min(steps)) if kind == "cholec80_boxes" and steps else stated


def read_labels(
    kind: Format, path: Path, recordings: Mapping[str, Recording], fps: float, tools: Sequence[str]
) -> pd.DataFrame:
    if kind == "lapbench":
        if (file := label_file(path, "boxes") if path.is_dir() else path) is None:
            raise UserError(f"{path}: has no boxes.csv; add it, or set `detectors: []` in params.yaml")
        return read_boxes(file)
    if kind in ("voc", "m2cai16"):
        boxes = read_voc(path, fps)
    elif kind == "yolo":
        boxes = read_yolo(path, fps, tools)
    elif kind == "coco":
        if not (files := sorted(path.rglob("[!.]*.json")) if path.is_dir() else [path]):
            raise UserError(f"{path}: has no COCO JSON file")
        boxes = pd.concat([read_coco(file, fps) for file in files], ignore_index=True)
    else:
        footage = {case: cholec.Pictures(*each.size(), each.stills) for case, each in recordings.items()}
        if kind == "cholectrack20":
            return cholec.read_cholectrack20(path, footage)
        return cholec.read_cholec80_boxes(path, footage, fps)
    # These formats know frame numbers only. A video knows their times.
    for case, rows in boxes[boxes["case"].isin(recordings)].groupby("case"):
        times = {frame.index: frame.time_s for frame in recordings[case].frames_at(rows["frame"])}
        boxes.loc[rows.index, "time_s"] = rows["frame"].map(times)
    return boxes
