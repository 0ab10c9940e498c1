"""Identities from a rule that looks at one frame at a time."""

from collections.abc import Mapping

import pandas as pd

from lapbench.data.boxes import KEY, present


def left_to_right(table: pd.DataFrame, counts: Mapping[str, int], least_score: float = 0) -> pd.DataFrame:
    """Each tool has fixed slots, one unless `counts` says more, which its best boxes fill from the left."""
    boxes = present(table)
    boxes = boxes.assign(sure=boxes.get("score", 1.0), middle=boxes["x1"] + boxes["x2"])
    boxes = boxes[boxes["sure"] >= least_score].sort_values("sure", ascending=False, kind="stable")
    rank = boxes.groupby([*KEY, "tool"]).cumcount()
    boxes = boxes[rank < boxes["tool"].map(counts).fillna(1)].sort_values([*KEY, "middle"])
    slot = boxes.groupby([*KEY, "tool"]).cumcount()
    return boxes.assign(track=boxes.groupby(["tool", slot]).ngroup() + 1).drop(columns=["sure", "middle"])
