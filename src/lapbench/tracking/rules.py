"""Controls: identities from a rule that looks at one frame at a time."""

from collections.abc import Mapping

import pandas as pd

from lapbench.data.boxes import KEY, present


def left_to_right(table: pd.DataFrame, counts: Mapping[str, int], least_score: float = 0) -> pd.DataFrame:
    """Each tool has fixed slots, one unless `counts` says more, which its best boxes fill from the left."""
    boxes = present(table).assign(sure=lambda rows: rows.get("score", 1.0)).query("sure >= @least_score")
    boxes = boxes.sort_values("sure", ascending=False, kind="stable")
    boxes = boxes[boxes.groupby([*KEY, "tool"]).cumcount() < boxes["tool"].map(counts).fillna(1)]
    boxes = boxes.assign(middle=boxes["x1"] + boxes["x2"]).sort_values([*KEY, "middle"])
    return boxes.assign(track=boxes.groupby(["tool", boxes.groupby([*KEY, "tool"]).cumcount()]).ngroup() + 1)
