"""Every format of labels, and reading whatever a file or folder holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some, suggest
from lapbench.core.naming import files_in
from lapbench.core.outputs import without_outputs
from lapbench.data.boxes import COLUMNS, KEY, OPTIONAL
from lapbench.data.formats.cholec80 import Cholec80
from lapbench.data.formats.cholec80_boxes import Cholec80Boxes
from lapbench.data.formats.cholec80_roboflow import Cholec80Roboflow
from lapbench.data.formats.cholectrack20 import CholecTrack20
from lapbench.data.formats.coco import Coco
from lapbench.data.formats.cvat import Cvat
from lapbench.data.formats.deeplabcut import DeepLabCut
from lapbench.data.formats.endoscapes import Endoscapes
from lapbench.data.formats.frames import distinct, on_footage
from lapbench.data.formats.interface import LabelFormat, LabelledFrame, Reading, TipParams
from lapbench.data.formats.label_studio import LabelStudio
from lapbench.data.formats.m2cai16 import M2cai16
from lapbench.data.formats.motchallenge import MotChallenge
from lapbench.data.formats.table import BoxTable
from lapbench.data.formats.voc import Voc
from lapbench.data.formats.yolo import Yolo
from lapbench.data.table_files import label_file as label_file
from lapbench.video.recordings import Recording

FORMATS: dict[str, LabelFormat] = {
    each.name: each
    for each in (
        BoxTable(),
        Voc(),
        Yolo(),
        Coco(),
        Cvat(),
        LabelStudio(),
        MotChallenge(),
        DeepLabCut(),
        M2cai16(),
        Cholec80(),
        Cholec80Boxes(),
        Cholec80Roboflow(),
        CholecTrack20(),
        Endoscapes(),
    )
}
GENERAL = [each for each in FORMATS.values() if not each.public]
TABLE = FORMATS["lapbench"]


def _known_format(name: str) -> str:
    if name not in FORMATS:
        raise ValueError(f"there is no format {name}; {suggest(name, FORMATS)}")
    return name


Format = Annotated[str, AfterValidator(_known_format)]


def public_set_in(folder: Path) -> str | None:
    """The format of the public set that a folder is, if it is one."""
    return next((name for name, each in FORMATS.items() if each.recognises(folder)), None)


def has_boxes(folder: Path) -> bool:
    """Whether a data folder holds boxes in any format."""
    public = public_set_in(folder)
    formats = [FORMATS[public]] if public else GENERAL
    return any(each.claims(file) for file in without_outputs(files_in(folder)) for each in formats)


def _claimed(formats: Sequence[LabelFormat], files: Sequence[Path]) -> dict[LabelFormat, list[Path]]:
    """Each file goes to the first format that claims it."""
    claimed: dict[LabelFormat, list[Path]] = {}
    for file in files:
        claimant = next((each for each in formats if each.claims(file)), None)
        if claimant is not None:
            claimed.setdefault(claimant, []).append(file)
    return claimed


def _read_frames(claimed: Mapping[LabelFormat, list[Path]], reading: Reading) -> list[LabelledFrame]:
    problems = Problems()
    frames: list[LabelledFrame] = []
    for label_format, files in claimed.items():
        with problems.gather():
            found = label_format.read(files, reading)
            assert not isinstance(found, pd.DataFrame)
            frames += found
            counted = files[0].name if len(files) == 1 else f"{len(files)} files"
            reading.account.understood(reading.root, f"{counted}: {len(found)} labelled frames as {label_format.name}")
    problems.raise_any()
    return distinct(frames, reading)


def _beside_table(
    table: pd.DataFrame, claimed: Mapping[LabelFormat, list[Path]], reading: Reading
) -> list[pd.DataFrame]:
    """The exports that a box table was made from often stay beside it. They count only for footage that it lacks."""
    lacking = set(reading.recordings) - set(table["case"])
    tables = []
    for label_format, files in claimed.items():
        trial = replace(reading, account=Account(), problems=Problems())
        try:
            frames = _read_frames({label_format: files}, trial) if lacking else []
            added = on_footage([frame for frame in frames if frame.case in lacking], reading)
        except UserError:
            added = []
        cases = [each["case"].iloc[0] for each in added]
        lacking -= set(cases)
        tables += added
        if cases:
            reading.account.understood(reading.root, f"the {label_format.name} files give the boxes of {some(cases)}")
        else:
            what = f"{label_format.name} files, as there is a box table"
            reading.account.left_out(reading.root, what, (file.name for file in files))
    return tables


def _with_precedence(
    claimed: Mapping[LabelFormat, list[Path]], first: LabelFormat, reading: Reading
) -> list[LabelledFrame]:
    """Where another format labels a frame too, that of `first` counts."""
    frames = _read_frames({first: claimed[first]}, reading)
    labelled = {(frame.case, frame.frame) for frame in frames}
    others = _read_frames({each: files for each, files in claimed.items() if each is not first}, reading)
    twice = [frame.origin.name for frame in others if (frame.case, frame.frame) in labelled]
    reading.account.left_out(reading.root, f"labels of frames that the {first.name} files label too", twice)
    return frames + [frame for frame in others if (frame.case, frame.frame) not in labelled]


def _formats_for(kind: str | None) -> list[LabelFormat]:
    if kind is None:
        return GENERAL
    return [FORMATS[kind]] if FORMATS[kind].public else list(dict.fromkeys([FORMATS[kind], *GENERAL]))


def _claim_lone_file(path: Path) -> dict[LabelFormat, list[Path]]:
    """A file that is named is read, if only to say what is wrong with it."""
    if not path.is_file():
        raise UserError(f"{path}: no such file or folder")
    if path.suffix.lower() == ".zip":
        raise UserError(f"{path}: is an archive; unpack it, and give the folder")
    by_suffix = {".json": FORMATS["coco"], ".xml": FORMATS["cvat"]}
    return _claimed(GENERAL, [path]) or {by_suffix.get(path.suffix.lower(), TABLE): [path]}


def read_labels(
    kind: str | None,
    path: Path,
    recordings: Mapping[str, Recording],
    fps: float,
    tools: Sequence[str],
    account: Account,
    *,
    stated_fps: float | None = None,
    first_number: int = 0,
    tips: TipParams | None = None,
    problems: Problems | None = None,
) -> pd.DataFrame:
    """One box table of all the labels in a file or folder, with the footage's case names, times and pixels.

    Labels in the format `kind` count before others of the same frames. With None, which is for converting, a box table
    counts only where there is nothing else. `Reading` explains the other arguments.
    """
    files = without_outputs(files_in(path)) if path.is_dir() else [path]
    root = path if path.is_dir() else path.parent
    reading = Reading(
        root, files, recordings, fps, tools, account, stated_fps, first_number, tips, problems or Problems()
    )
    claimed = _claimed(_formats_for(kind), files) if path.is_dir() else _claim_lone_file(path)
    if not claimed:
        wanted = (
            "boxes.csv, and no labels in a format that lapbench reads"
            if kind in (None, TABLE.name)
            else f"{kind} labels"
        )
        advice = "; add them, or set `detectors: []` in params.yaml" if kind else ""
        raise UserError(f"{path}: has no {wanted}{advice}")
    account.use(file for each in claimed.values() for file in each)
    table_files = claimed.pop(TABLE, [])
    first = FORMATS.get(kind or "")
    if table_files and (first is TABLE or not claimed):
        table = TABLE.read(table_files, reading)
        tables = [table, *_beside_table(table, claimed, reading)]
    else:
        account.left_out(root, "box tables, as there are other labels", (file.name for file in table_files))
        frames = _with_precedence(claimed, first, reading) if first in claimed else _read_frames(claimed, reading)
        tables = on_footage(frames, reading)
    if problems is None:
        reading.problems.raise_any()
    if not tables:
        raise UserError(f"{path}: its labels name no frame")
    return _joined(tables)


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(tables, ignore_index=True).sort_values(KEY, kind="stable", ignore_index=True)
    if "score" in table:  # A box that a person has drawn or corrected is sure.
        table["score"] = table["score"].fillna(1.0).where(table["x1"].notna())
    return table[[name for name in (*COLUMNS, *OPTIONAL) if name in table]]
