"""Scoring anyone's tracks and boxes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lapbench.api.arguments import File, read_tracks
from lapbench.core.errors import UserError, some
from lapbench.core.progress import say

if TYPE_CHECKING:
    import pandas as pd


def _note_unmatched(truth: "pd.DataFrame", other: "pd.DataFrame", path: File) -> None:
    from lapbench.data.boxes import KEY, looked_at

    frames = looked_at(truth)
    if absent := len(frames) - len(frames.merge(looked_at(other), on=KEY)):
        say(f"{path} has no row for {absent} of the truth's {len(frames)} frames; they count as holding no tool.")


def score_tracks(truth: File, tracks: File, identity: str = "operation") -> dict[str, Any]:
    """Scores box tables or MOTChallenge text, on the frames that the truth lists."""
    from lapbench.data.boxes import IDENTITIES, check_same_footage, is_box_table, present
    from lapbench.data.formats.motchallenge import read_mot
    from lapbench.tracking import scoring

    paths = [Path(truth), Path(tracks)]
    tables = {at: read_tracks(path) for at, path in enumerate(paths) if is_box_table(path)}
    cases = sorted({case for table in tables.values() for case in table["case"]}) or ["sequence"]
    if len(tables) == 1 and len(cases) > 1:
        raise UserError(f"{paths[next(iter(tables))]}: has several cases, but MOTChallenge text holds only one")
    true, given = (tables[at] if at in tables else read_mot(paths[at], cases[0], truth=not at) for at in (0, 1))
    if present(true).empty:
        raise UserError(f"{truth}: holds no boxes to score against")
    if len(tables) == 2:
        check_same_footage(true, given, paths)
        _note_unmatched(true, given, tracks)
    if IDENTITIES.get(identity) not in true:
        raise UserError(f"{truth}: has no identities of the kind {identity}; the kinds are {some(IDENTITIES)}")
    return scoring.score_tracks(true, given, IDENTITIES[identity])


def score_boxes(truth: File, boxes: File) -> dict[str, Any]:
    """mAP, on the frames that the truth lists."""
    from lapbench.data.boxes import check_same_footage, present, read_boxes
    from lapbench.detection import scoring

    true, given = read_boxes(Path(truth)), read_boxes(Path(boxes))
    if present(true).empty:
        raise UserError(f"{truth}: holds no boxes to score against")
    check_same_footage(true, given, [Path(truth), Path(boxes)])
    _note_unmatched(true, given, boxes)
    if strange := sorted(set(given["tool"].dropna()) - set(true["tool"].dropna())):
        say(f"{boxes}: the truth holds no {some(strange)}, so those boxes are not scored.")
    return scoring.score_boxes(true, given) | {"confusion": scoring.confusion(true, given)}
