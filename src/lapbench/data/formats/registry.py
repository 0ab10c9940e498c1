"""Every format of labels, and reading whatever a file or folder holds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator

from lapbench.core.errors import UserError, suggest
from lapbench.core.naming import files_in
from lapbench.data.account import Account
from lapbench.data.formats.cholec80_boxes import Cholec80Boxes
from lapbench.data.formats.cholec80_roboflow import Cholec80Roboflow
from lapbench.data.formats.cholectrack20 import CholecTrack20
from lapbench.data.formats.coco import Coco
from lapbench.data.formats.endoscapes import Endoscapes
from lapbench.data.formats.frames import on_footage
from lapbench.data.formats.interface import LabelFormat, Reading
from lapbench.data.formats.m2cai16 import M2cai16
from lapbench.data.formats.table import BoxTable
from lapbench.data.formats.voc import Voc
from lapbench.data.formats.yolo import Yolo
from lapbench.video.recordings import Recording

FORMATS: dict[str, LabelFormat] = {
    each.name: each
    for each in (
        BoxTable(),
        Voc(),
        Yolo(),
        Coco(),
        M2cai16(),
        Cholec80Boxes(),
        Cholec80Roboflow(),
        CholecTrack20(),
        Endoscapes(),
    )
}
PUBLIC = tuple(name for name, each in FORMATS.items() if each.public)


def _known_format(name: str) -> str:
    if name not in FORMATS:
        raise ValueError(f"there is no format {name}; {suggest(name, FORMATS)}")
    return name


Format = Annotated[str, AfterValidator(_known_format)]


def label_file(folder: Path, name: str) -> Path | None:
    """`NAME.csv` or `NAME.xlsx`, in any letter case."""
    found = [path for path in sorted(folder.iterdir()) if path.name.lower() in (f"{name}.csv", f"{name}.xlsx")]
    if len(found) > 1:
        raise UserError(f"{folder}: has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def format_of(path: Path) -> str:
    if path.is_dir():
        return "voc" if any(path.rglob("*.xml")) else "coco" if any(path.rglob("*.json")) else "yolo"
    return "coco" if path.suffix.lower() == ".json" else "lapbench"


def has_boxes(folder: Path) -> bool:
    """Whether a data folder holds boxes."""
    return label_file(folder, "boxes") is not None


def read_labels(
    kind: str, path: Path, recordings: Mapping[str, Recording], fps: float, tools: Sequence[str], account: Account
) -> pd.DataFrame:
    """The box table of a file or folder in the format `kind`, with case names as the footage has them."""
    label_format = FORMATS[kind]
    files = files_in(path) if path.is_dir() else [path]
    reading = Reading(path if path.is_dir() else path.parent, files, recordings, fps, tools, account)
    claimed = [file for file in files if file == path or label_format.claims(file)]
    if not claimed:
        raise UserError(f"{path}: has no boxes in the format {kind}; add them, or set `detectors: []` in params.yaml")
    account.use(claimed)
    found = label_format.read(claimed, reading)
    return found if isinstance(found, pd.DataFrame) else on_footage(found, reading)
