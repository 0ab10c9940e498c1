"""Scoring anyone's tracks and boxes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lapbench.api.arguments import File, read_tracks
from lapbench.core.errors import UserError, some
from lapbench.core.progress import say

if TYPE_CHECKING:
    import pandas as pd

    from lapbench.tracking.scoring import TrackScores


def _note_unmatched(truth: "pd.DataFrame", other: "pd.DataFrame", path: File) -> None:
    from lapbench.data.boxes import KEY, looked_at

    frames = looked_at(truth)
    absent = len(frames) - len(frames.merge(looked_at(other), on=KEY))
    if absent:
        say(f"{path} has no row for {absent} of the truth's {len(frames)} frames; they count as holding no tool.")


def _labelled_frames(truth: "pd.DataFrame", path: Path) -> "pd.DataFrame":
    """MOTChallenge text cannot mark a frame as unlabelled. If no two frames with boxes are neighbours, it has some."""
    import numpy as np

    from lapbench.data.boxes import present

    listed = np.unique(present(truth)["frame"])
    gaps = np.diff(listed)
    if len(gaps) == 0 or gaps.min() == 1:
        return truth
    step = np.gcd.reduce(gaps)
    if step == 1:
        say(f"{path} has boxes on no two frames in a row, so only the frames that it lists are scored.")
        return present(truth)
    say(f"{path} has boxes only on one frame in {step}, so only those frames are scored.")
    return truth[(truth["frame"] - listed[0]) % step == 0]


def _read_both(truth: Path, tracks: Path) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """Each may be a box table or MOTChallenge text."""
    from lapbench.data.boxes import check_same_footage, is_box_table, present
    from lapbench.data.formats.motchallenge import read_mot

    true = read_tracks(truth) if is_box_table(truth) else None
    given = read_tracks(tracks) if is_box_table(tracks) else None
    both_are_tables = true is not None and given is not None
    case = "sequence"
    for path, table in ((truth, true), (tracks, given)):
        if table is not None and not both_are_tables:
            if table["case"].nunique() > 1:
                raise UserError(f"{path}: has several cases, but MOTChallenge text holds only one")
            case = next(iter(table["case"]), case)
    if true is None:
        true = _labelled_frames(read_mot(truth, case, truth=True), truth)
    if given is None:
        given = read_mot(tracks, case, truth=False)
    if present(true).empty:
        raise UserError(f"{truth}: holds no boxes to score against")
    if both_are_tables:
        check_same_footage(true, given, [truth, tracks])
        _note_unmatched(true, given, tracks)
    return true, given


def score_tracks(
    truth: File, tracks: File, identity: str = "operation", *, within_class: bool = False
) -> "TrackScores":
    """HOTA, MOTA and IDF1 of box tables or MOTChallenge text, on the frames that the truth lists.

    `identity` is `operation`, `in_body` or `in_view`. With `within_class`, a box matches only a true box of its own
    tool, as in CholecTrack20. The scores of each operation are under `by_operation`; with enough operations there
    are 95% `intervals` too.
    """
    from lapbench.core.params import Params
    from lapbench.data.boxes import IDENTITIES, is_box_table
    from lapbench.study.template import TEMPLATE
    from lapbench.tracking import scoring
    from lapbench.tracking.protocol import TrackingParams

    true, given = _read_both(Path(truth), Path(tracks))
    if IDENTITIES.get(identity) not in true:
        raise UserError(f"{truth}: has no identities of the kind {identity}; the kinds are {some(IDENTITIES)}")
    if within_class and not (is_box_table(Path(truth)) and is_box_table(Path(tracks))):
        raise UserError("--within-class needs two box tables, since MOTChallenge text names no tools")
    params = Params.load(TEMPLATE / "params.yaml").read("tracking", TrackingParams)
    return scoring.score_tracks(true, given, IDENTITIES[identity], within_class=within_class, intervals=params)


def score_boxes(truth: File, boxes: File) -> dict[str, Any]:
    """mAP by COCO's rules and the confusion matrix of a box table, on the frames that the truth lists."""
    from lapbench.data.boxes import check_same_footage, present, read_boxes
    from lapbench.detection import scoring

    true = read_boxes(Path(truth))
    given = read_boxes(Path(boxes))
    if present(true).empty:
        raise UserError(f"{truth}: holds no boxes to score against")
    check_same_footage(true, given, [Path(truth), Path(boxes)])
    _note_unmatched(true, given, boxes)
    unscored = sorted(set(given["tool"].dropna()) - set(true["tool"].dropna()))
    if unscored:
        say(f"{boxes}: the truth holds no {some(unscored)}, so those boxes are not scored.")
    return scoring.score_boxes(true, given) | {"confusion": scoring.confusion(true, given)}
