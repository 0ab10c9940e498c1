"""Public sets cut from Cholec80. They share operations, so one operation has one name in all of them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.files import read_json
from lapbench.core.naming import still_of
from lapbench.data.boxes import FRAME, tool_name, with_empty_frames
from lapbench.data.formats.coco import corners
from lapbench.data.formats.stills import Row, box_table
from lapbench.data.tables import read_table

TOOLS = ("grasper", "bipolar", "hook", "scissors", "clipper", "irrigator", "specimen_bag")
M2CAI16_OPERATIONS = range(67, 77)
TRACK20_FPS = 25
TRACK20_PARTS = {"Training": "train", "Validation": "val", "Testing": "test"}
TRACK20_IDENTITIES = {"track": "intraoperative", "track_in_body": "intracorporeal", "track_in_view": "visibility"}
# Its maintainers advise against this video's labels.
TRACK20_IGNORED = "VID30"


@dataclass(frozen=True)
class Pictures:
    """What the labels need to know of an operation's footage."""

    width: int
    height: int
    stills: Collection[int]


def operation_name(name: str) -> str:
    """`Video_41` and `VID41` as `video41`. The ten operations of m2cai16 keep that set's names, `v01` to `v10`."""
    if (found := re.fullmatch(r"(?i)vid(?:eo)?_?(\d+)", name)) is None:
        return name
    number = int(found[1])
    return f"v{M2CAI16_OPERATIONS.index(number) + 1:02d}" if number in M2CAI16_OPERATIONS else f"video{number:02d}"


def _named(name: str, footage: Mapping[str, Pictures], path: Path) -> str:
    for case in footage:
        if operation_name(case) == operation_name(name):
            return case
    raise UserError(f"{path}: there are no frames of {name}")


def read_cholec80_boxes(folder: Path, footage: Mapping[str, Pictures], fps: float) -> pd.DataFrame:
    """Every picture counts as labelled: one with no row shows no tool."""
    names = ["bbox_x", "bbox_y", "bbox_width", "bbox_height"]
    table = read_table(folder / "ROI_Labels.csv", ["framename", "toolname", *names])
    stills = table.text("framename").map(lambda name: still_of(Path(name)))
    table.refuse(stills.isna(), "is not named like Video_41_00123.png", "framename")
    cases = {name: _named(name, footage, table.path) for name, _ in set(stills)}
    known = pd.Series([frame in footage[cases[name]].stills for name, frame in stills], stills.index)
    table.refuse(~known, "is not among the pictures", "framename")
    tools = table.text("toolname").map(tool_name).replace("bag", "specimen_bag")
    rows: list[Row] = [
        {"case": cases[name], "frame": frame, "tool": tool, **corners(*box)}
        for (name, frame), tool, *box in zip(stills, tools, *map(table.numbers, names), strict=True)
    ]
    frames = [
        (case, frame, frame / fps, footage[case].width, footage[case].height)
        for case in sorted(cases.values())
        for frame in sorted(footage[case].stills)
    ]
    return with_empty_frames(box_table(rows), pd.DataFrame(frames, columns=FRAME))


def read_cholectrack20(folder: Path, footage: Mapping[str, Pictures]) -> pd.DataFrame:
    """With all three kinds of identity, and each operation's published `part`."""
    rows: list[Row] = []
    files = [path for path in sorted(folder.glob("*/*/[!.]*.json")) if path.parents[1].name in TRACK20_PARTS]
    for path in (path for path in files if path.stem.upper() != TRACK20_IGNORED):
        own = footage[case := _named(path.stem, footage, path)]
        about = {"case": case, "width": own.width, "height": own.height, "part": TRACK20_PARTS[path.parents[1].name]}
        try:
            for key, records in read_json(path)["annotations"].items():
                number = int(key) - (
                    not own.stills
                )  # Keys and the stills' names count from 1, a video's frames from 0.
                frame = about | {"frame": number, "time_s": number / TRACK20_FPS}
                rows += [
                    frame
                    | {"tool": dict(enumerate(TOOLS))[record["instrument"]]}
                    | corners(
                        *(
                            value * side
                            for value, side in zip(record["tool_bbox"], (own.width, own.height) * 2, strict=True)
                        )
                    )
                    | {column: int(record[f"{kind}_track"]) for column, kind in TRACK20_IDENTITIES.items()}
                    for record in records
                ] or [frame]
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise UserError(f"{path}: is not in CholecTrack20's layout ({type(error).__name__}: {error})") from None
    if not rows:
        raise UserError(f"{folder}: has no Training/VIDxx/VIDxx.json; name the CholecTrack20 folder itself")
    return box_table(rows).astype(dict.fromkeys(TRACK20_IDENTITIES, "Int64"))
