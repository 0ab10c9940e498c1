"""Table 3 of Arad et al.: each case's APMs in pixels, from more than one tracker, since they depend on the tracker."""

from collections.abc import Sequence
from typing import TypedDict

from lapbench.motion.apm import measure
from lapbench.motion.settings import MotionParams
from lapbench.tracking.comparison import Entry

# The tracker whose tracks the paper measures.
PAPERS_TRACKER = "botsort"


class PixelRow(TypedDict):
    """One case, as one tracker sees it at one frame rate."""

    tracker: str
    case: str
    fps: float | None
    pixel: dict[str, float | None]


def pixel_rows(entries: Sequence[Entry], best: str | None, params: MotionParams) -> list[PixelRow]:
    """For BoT-SORT and for the best tracker, at each frame rate. As in the paper, all of a case's time counts."""
    rows = []
    for entry in entries:
        if entry.name in (PAPERS_TRACKER, best):
            for case, tracks in entry.tracks.groupby("case"):
                apms = measure(tracks, params).apms
                rows.append(PixelRow(tracker=entry.name, case=case, fps=apms["fps"], pixel=apms["pixel"]))
    return rows
