"""Compares trackers on the same detections, and picks one on the validation cases."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lapbench.data.boxes import KEY, has_identities, looked_at, present, with_empty_frames
from lapbench.tracking.scoring import score_tracks

CONTROL = "one_per_class"


def one_per_class(table: pd.DataFrame) -> pd.DataFrame:
    """Keeps each tool's best box in each frame and calls the tool its identity."""
    boxes = present(table)
    if "score" in boxes:
        boxes = boxes.sort_values("score", ascending=False, kind="stable")
    boxes = boxes.drop_duplicates([*KEY, "tool"])
    return with_empty_frames(boxes.assign(track=pd.factorize(boxes["tool"], sort=True)[0] + 1), looked_at(table))


def _as_sequences(table: pd.DataFrame) -> pd.DataFrame:
    """Identities do not carry from one run of stills to the next, so each run is scored as a case of its own."""
    return table.assign(case=table["case"] + "/" + table["run"].astype(str)) if "run" in table else table


def scorable_truth(truth: pd.DataFrame, detections: pd.DataFrame) -> pd.DataFrame:
    """The truth on the frames that the detector saw.

    Where it has no identities, the class stands in for them, in the sequences that never show two of one tool.
    """
    frames = looked_at(detections).merge(looked_at(truth)[KEY], on=KEY)
    shown = _as_sequences(with_empty_frames(truth, frames))
    if has_identities(truth):
        return shown
    doubled = present(shown).loc[lambda rows: rows.duplicated([*KEY, "tool"]), "case"]
    return one_per_class(shown[~shown["case"].isin(doubled)])


def compare(
    truth: pd.DataFrame,
    detections: pd.DataFrame,
    tracks: Mapping[str, pd.DataFrame],
    parts: Mapping[str, str],
    control_score: float,
) -> dict[str, Any]:
    """Scores by part and tracker, and the `best`: the first tracker if no validation case can be scored."""
    derived = not has_identities(truth)
    confident = with_empty_frames(detections[detections["score"] >= control_score], looked_at(detections))
    rows = {**tracks, CONTROL: one_per_class(confident)}
    result: dict[str, Any] = {"identities_derived": derived}
    for part in ("val", "test"):
        scored = scorable_truth(truth, detections[detections["case"].map(parts) == part])
        result[part] = {
            name: score_tracks(scored, _as_sequences(table)) | {"sequences": scored["case"].nunique()}
            for name, table in rows.items()
            if len(present(scored))
        }
    return result | {"best": max(tracks, key=lambda name: result["val"].get(name, {}).get("hota", 0))}
