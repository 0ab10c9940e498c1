"""The box table: detections, tracks and their truth. A row with no box is a frame that held no tool."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from lapbench.core.account import Account
from lapbench.core.errors import UserError
from lapbench.core.files import write_text
from lapbench.data.tables import MISSING, Table, plain_name, read_table, read_table_text, to_csv

KEY = ["case", "frame"]
FRAME = [*KEY, "time_s", "width", "height"]
BOX = ["x1", "y1", "x2", "y2"]
COLUMNS = [*FRAME, *BOX, "tool"]
# An identity lasts for the operation, or until the instrument leaves the body, or the view.
IDENTITIES = {"operation": "track", "in_body": "track_in_body", "in_view": "track_in_view"}
# What following an instrument adds, in pixels and degrees. Each may be blank.
MEASURES = ["tip_x", "tip_y", "step_x", "step_y", "shaft_px", "shaft_deg"]
OPTIONAL = ["score", *IDENTITIES.values(), "run", *MEASURES, "detected"]
UNKNOWN_TOOL = "unknown"
# Above 60/25, and below the 25/5 of a table that counts its samples and not the video's frames.
OTHER_CLOCK_RATIO = 2.45


def tool_name(text: str) -> str:
    """`SpecimenBag` and `Specimen Bag` as `specimen_bag`."""
    name = plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text))
    return "specimen_bag" if name == "specimenbag" else name


ToolName = Annotated[str, AfterValidator(tool_name)]
Tools = Annotated[list[ToolName], Field(min_length=1), AfterValidator(lambda names: list(dict.fromkeys(names)))]


def present(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that hold a box."""
    return table[table["x1"].notna()]


def looked_at(table: pd.DataFrame) -> pd.DataFrame:
    """One row for each frame in the table, in order."""
    columns = [*FRAME, "run"] if "run" in table else FRAME
    return table[columns].drop_duplicates(KEY).sort_values(KEY, ignore_index=True)


def with_empty_frames(boxes: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """The boxes that lie on `frames`, plus an empty row for each of those frames that has none."""
    box_columns = [name for name in boxes if name in KEY or name not in frames]
    table = frames.merge(present(boxes)[box_columns], on=KEY, how="left")
    return table[[name for name in (*COLUMNS, *OPTIONAL) if name in table]]


def thin(table: pd.DataFrame, fps: float) -> pd.DataFrame:
    """Keeps each case's first frame in every 1/fps seconds."""
    frames = looked_at(table)
    slots = frames.assign(slot=np.floor(frames["time_s"] * fps + 1e-6))
    return with_empty_frames(table, frames[~slots.duplicated(["case", "slot"])])


def usual_step_s(times_s: np.ndarray) -> float:
    """The sampling interval of increasing times that may have gaps; NaN for fewer than two."""
    steps = np.diff(times_s)
    if not len(steps):
        return float("nan")
    # Sampling 25 frames a second at 15 gives steps of one frame and of two. Anything longer is a gap.
    longest_step_s = 2.2 * np.quantile(steps, 0.25, method="lower")
    return float(steps[steps <= longest_step_s].mean())


def consecutive_runs(frames: pd.DataFrame, min_frames: int) -> pd.DataFrame:
    """Keeps the stretches of at least `min_frames` frames with none missing, and numbers them in `run`."""
    step = frames.groupby("case")["frame"].diff()
    run = (step != step.groupby(frames["case"]).transform("min")).cumsum()
    return frames.assign(run=run)[run.groupby(run).transform("size") >= min_frames]


def _read_tracks(table: Table, boxes: pd.DataFrame, column: str) -> pd.Series:
    """Identities as numbers. Names such as `left` are numbered in order of appearance."""
    cells = table.cells[column].mask(table.cells[column].isin(MISSING))
    if cells.dropna().drop_duplicates().str.contains(r"[^\d\s.,+-]").any():
        track = pd.Series(pd.factorize(cells)[0] + 1.0, cells.index).where(cells.notna())
    else:
        track = table.numbers(column, optional=True, whole=True)
    track = track.where(boxes["x1"].notna() & (track >= 0))  # Trackers write -1 for a box they left unlinked.
    twice = track.notna() & boxes.assign(track=track).duplicated([*KEY, "track"])
    table.refuse(twice, "has two boxes in one frame", column)
    return track.astype("Int64")


def _read_frames(table: Table) -> pd.DataFrame:
    frames = pd.DataFrame({"case": table.text("case"), "time_s": table.numbers("time_s")})
    for name, least in (("frame", 0), ("width", 1), ("height", 1)):
        frames[name] = table.numbers(name, whole=True).astype(int)
        table.refuse(frames[name] < least, f"is below {least}", name)
    return frames


def _read_corners_and_tools(table: Table, least_width: int) -> pd.DataFrame:
    boxes = pd.DataFrame({name: table.numbers(name, optional=True) for name in BOX})
    filled = boxes.notna().all(axis=1)
    named = ~table.cells["tool"].isin(MISSING)
    table.refuse(~filled & (boxes.notna().any(axis=1) | named), "the box needs all of x1, y1, x2 and y2")
    table.refuse(filled & ~named, "the box has no tool")
    table.refuse(
        (boxes["x2"] < boxes["x1"]) | (boxes["y2"] < boxes["y1"]),
        "x2,y2 lies before x1,y1; they are the bottom right corner, not a width and height",
    )
    if filled.any() and boxes.max(axis=None) <= 1.5 and least_width > 2:
        raise UserError(f"{table.path}: the boxes are fractions of the frame; give them in pixels")
    tools = Table(table.path, table.cells.loc[named, ["tool"]]).text("tool")
    return boxes.assign(tool=tools.map({name: tool_name(name) for name in tools.unique()}).astype(object))


def _read_optional(table: Table, boxes: pd.DataFrame) -> dict[str, pd.Series]:
    """The optional columns that the table has."""
    filled = boxes["x1"].notna()
    columns = {}
    if "score" in table.cells:
        score = table.numbers("score", optional=True).where(filled)
        if score.notna().any():
            table.refuse(filled & score.isna(), "the box has no score, though others do")
            table.refuse((score < 0) | (score > 1), "is not between 0 and 1", "score")
            columns["score"] = score
    for name in table.cells.columns.intersection(list(IDENTITIES.values())):
        columns[name] = _read_tracks(table, boxes, name)
    if "run" in table.cells:
        columns["run"] = table.numbers("run", whole=True).astype(int)
    for name in table.cells.columns.intersection(MEASURES):
        columns[name] = table.numbers(name, optional=True).where(filled)
    if "detected" in table.cells:
        columns["detected"] = table.booleans("detected").where(filled)
    return columns


def _check_frames_agree(table: Table, boxes: pd.DataFrame) -> None:
    """`boxes` is sorted by case and frame."""
    by_case = boxes.groupby("case")
    same_frame = by_case["frame"].diff() == 0
    step_s = by_case["time_s"].diff()
    table.refuse(same_frame & (step_s != 0), "differs from another row of the same frame", "time_s")
    table.refuse(~same_frame & (step_s <= 0), "does not increase with the frame number", "time_s")
    for name in ("width", "height"):
        table.refuse(boxes[name] != by_case[name].transform("first"), "changes within the case", name)


def read_boxes(path: Path, account: Account | None = None) -> pd.DataFrame:
    """Reads and validates a box table. Rows come back sorted by case and frame."""
    table = read_table(path, COLUMNS)
    table.account_for([*COLUMNS, *OPTIONAL], account)
    frames = _read_frames(table)
    boxes = frames.join(_read_corners_and_tools(table, frames["width"].min()))
    boxes = boxes.assign(**_read_optional(table, boxes)).sort_values(KEY, kind="stable")
    _check_frames_agree(table, boxes)
    return boxes[[name for name in (*COLUMNS, *OPTIONAL) if name in boxes]].reset_index(drop=True)


def write_boxes(path: Path, table: pd.DataFrame) -> None:
    """Writes CSV, with boxes to a hundredth of a pixel."""
    decimals = dict.fromkeys(BOX, 2) | dict.fromkeys(MEASURES, 3) | {"time_s": 6, "score": 5}
    write_text(path, to_csv(table.round(decimals)))


def has_identities(table: pd.DataFrame) -> bool:
    """Whether any box is on a track."""
    return "track" in table and bool(table["track"].notna().any())


def is_box_table(path: Path) -> bool:
    """False for MOTChallenge text, which has no header."""
    return path.suffix.lower() == ".xlsx" or bool(re.search(r"(?i)x1|time.s", read_table_text(path)[:10_000]))


def check_same_footage(truth: pd.DataFrame, other: pd.DataFrame, paths: Sequence[Path]) -> None:
    """Refuses two tables that cannot be compared, which would otherwise score badly with no reason given."""
    shared = looked_at(truth).merge(looked_at(other), on=KEY, suffixes=("", "_other"))
    if shared.empty:
        raise UserError(f"{paths[1]}: shares no case and frame with {paths[0]}")
    sized = shared.dropna(subset=["width", "width_other"])
    resized = sized[(sized["width"] != sized["width_other"]) | (sized["height"] != sized["height_other"])]
    if len(resized):
        row = resized.iloc[0]
        raise UserError(
            f"{paths[1]}: case {row['case']} is {row['width_other']}×{row['height_other']} pixels, "
            f"but {row['width']}×{row['height']} in {paths[0]}"
        )
    # Labels converted with no video count at 25 frames a second, so only a gross difference says the frames differ.
    ratio = shared["time_s"].max() / shared["time_s_other"].max() if shared["time_s_other"].max() > 0 else 1
    if shared["time_s"].max() > 0 and not 1 / OTHER_CLOCK_RATIO < ratio < OTHER_CLOCK_RATIO:
        row = shared.loc[shared["time_s"].idxmax()]
        raise UserError(
            f"{paths[1]}: frame {row['frame']} of {row['case']} is at {row['time_s_other']:.2f} s there, but at "
            f"{row['time_s']:.2f} s in {paths[0]}, so the two count different frames"
        )
