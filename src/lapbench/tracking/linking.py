"""Runs any tracker over a box table."""

from collections.abc import Mapping

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.progress import say
from lapbench.data.boxes import IDENTITIES, KEY, looked_at, present
from lapbench.tracking.protocol import Tracker
from lapbench.video.recordings import Recording


def _on_frames(boxes: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """The boxes with all their columns, and an empty row for each of `frames` that has none."""
    return frames.merge(present(boxes).drop(columns=frames.columns.drop(KEY)), on=KEY, how="left")


def _link_case(table: pd.DataFrame, tracker: Tracker, recording: Recording | None) -> pd.DataFrame:
    frames = looked_at(table)
    with_area = table[(table["x2"] > table["x1"]) & (table["y2"] > table["y1"])]
    linked = tracker.link_case(_on_frames(with_area, frames), recording)
    identities = [column for column in IDENTITIES.values() if column in linked]
    linked = linked.astype(dict.fromkeys(identities, "Int64"))
    return _on_frames(linked, frames)[[*table.columns, *identities]]


def link(table: pd.DataFrame, tracker: Tracker, recordings: Mapping[str, Recording]) -> pd.DataFrame:
    """Adds identities to a box table, from 1 in each case. `recordings` is by case, and may be empty.

    Boxes keep their coordinates and any further columns. Those that the tracker leaves unlinked are dropped.
    """
    if tracker.pixels == "unused":
        recordings = {}
    elif not recordings and tracker.pixels == "required":
        raise UserError(f"{tracker.name} needs the pixels; give --video")
    elif not recordings and "shaft_deg" not in table:
        say(f"The tracker {tracker.name} has no pixels (--video), so it goes by the boxes alone.")
    table = table.drop(columns=list(IDENTITIES.values()), errors="ignore")
    cases = [_link_case(rows, tracker, recordings.get(case)) for case, rows in table.groupby("case")]
    if not cases:
        return table.assign(track=pd.array([], "Int64"))
    return pd.concat(cases, ignore_index=True)
