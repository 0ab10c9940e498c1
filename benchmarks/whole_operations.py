"""Tool presence and tool changes in whole real operations, against Cholec80's own labels.

    python benchmarks/whole_operations.py DATA [--tune]

DATA holds operations/videoNN.csv, which are a detector's boxes, and cholec80/tool_annotations/. Two controls go through
the same tracker: the frames in shuffled order, and random boxes. A figure that they earn too says nothing.

--tune tries the settings of `tool_changes` on the labels of all the other operations, with simulated detector errors.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from lapbench.core.params import Params, RunParams
from lapbench.data.boxes import BOX, looked_at, present, read_boxes, tool_name, with_empty_frames
from lapbench.motion.tool_changes import ToolChangeParams, tool_changes
from lapbench.study.template import TEMPLATE
from lapbench.tracking.linking import link
from lapbench.tracking.registry import make_tracker, read_settings

PARAMS = Params.load(TEMPLATE / "params.yaml")
HOLDING = ["grasper", "specimen_bag"]
# In the labels, a working tool counts once it has been alone in view for this many seconds.
TRUE_SPELL_S = 2
# The simulated detector: the shares of the time in which it misses, misnames and invents a tool, and for how long.
MISSED, MISNAMED, INVENTED = 0.1, 0.05, 0.02
MEAN_ERROR_S = 2


def read_presence(path: Path) -> pd.DataFrame:
    """By frame and tool, at 1 frame a second."""
    return pd.read_csv(path, sep="\t", index_col="Frame").rename(columns=tool_name).astype(bool)


def true_changes(presence: pd.DataFrame) -> int:
    working = presence.drop(columns=HOLDING)
    tools = working[working.sum(axis=1) == 1].idxmax(axis=1)
    spell = (tools != tools.shift()).cumsum()
    tools = tools[tools.groupby(spell).transform("size") >= TRUE_SPELL_S]
    return max(0, int((tools != tools.shift()).sum()) - 1)


def presence_f1(presence: pd.DataFrame, table: pd.DataFrame) -> float:
    """The mean over the tools that the operation used."""
    boxes = present(table)
    found = pd.crosstab(boxes["frame"], boxes["tool"]).reindex_like(presence).fillna(0) > 0
    return float(np.mean([f1_score(presence[tool], found[tool]) for tool in presence if presence[tool].any()]))


def shuffled(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    frames = looked_at(table)
    new_frame = dict(zip(frames["frame"], rng.permutation(frames["frame"]), strict=True))
    return with_empty_frames(table.assign(frame=table["frame"].map(new_frame)), frames)


def random_boxes(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """As many boxes, of the same sizes and mix of tools, anywhere."""
    boxes = present(table).copy()
    sides = boxes[BOX[2:]].to_numpy() - boxes[BOX[:2]].to_numpy()
    top_left = rng.random(sides.shape) * (boxes[["width", "height"]].to_numpy() - sides)
    boxes[BOX] = np.hstack([top_left, top_left + sides])
    return with_empty_frames(boxes.assign(tool=rng.permutation(boxes["tool"])), looked_at(table))


def score_operations(data: Path) -> pd.DataFrame:
    run = PARAMS.read("run", RunParams)
    params = PARAMS.read("motion.tool_changes", ToolChangeParams)
    ports = make_tracker("ports", read_settings(PARAMS, "ports"), run)
    bytetrack = make_tracker("bytetrack", read_settings(PARAMS, "bytetrack"), run)
    rows = []
    for path in sorted(data.glob("operations/*.csv")):
        found = read_boxes(path)
        presence = read_presence(data / "cholec80/tool_annotations" / f"{path.stem}-tool.txt")
        rng = np.random.default_rng(0)
        tables = {
            "detections": found.assign(track=pd.NA),
            "ports": link(found, ports, {}),
            "bytetrack": link(found, bytetrack, {}),
            "ports, shuffled frames": link(shuffled(found, rng), ports, {}),
            "ports, random boxes": link(random_boxes(found, rng), ports, {}),
        }
        for name, table in tables.items():
            row = {"operation": path.stem, "input": name, "presence F1": presence_f1(presence, table)}
            row["changes"] = tool_changes(table, HOLDING, 1.0, params)
            row["true changes"] = true_changes(presence)
            row["identities"] = table["track"].nunique()
            rows.append(row)
    return pd.DataFrame(rows)


def with_errors(presence: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The working tools that a simulated detector names in each second."""
    working = presence.drop(columns=HOLDING)
    in_view = working.to_numpy().copy()
    spell = np.cumsum(rng.random(len(in_view)) < 1 / MEAN_ERROR_S)
    draws = rng.random((spell[-1] + 1, 3))[spell]
    other_tool = np.eye(in_view.shape[1], dtype=bool)[rng.integers(in_view.shape[1], size=spell[-1] + 1)[spell]]
    misnamed = (draws[:, 0] < MISNAMED) & in_view.any(1)
    in_view[misnamed] = other_tool[misnamed]
    in_view[draws[:, 1] < MISSED] = False
    in_view |= other_tool & (draws[:, 2:] < INVENTED)
    second, tool = np.nonzero(in_view)
    return pd.DataFrame({"time_s": second, "tool": working.columns[tool], "x1": 0.0})


def tune(data: Path) -> pd.DataFrame:
    scored = {f"{path.stem}-tool" for path in data.glob("operations/*.csv")}
    labels = [
        read_presence(path) for path in sorted(data.glob("cholec80/tool_annotations/*")) if path.stem not in scored
    ]
    rng = np.random.default_rng(0)
    simulated = [with_errors(presence, rng) for presence in labels]
    truth = np.array([true_changes(presence) for presence in labels])
    rows = []
    for swap_s, price_s, sudden_price_s in product([2, 5], [1.5, 2.5, 3.5, 5.5], [5.5, 10.5]):
        params = ToolChangeParams(swap_s=swap_s, price_s=price_s, sudden_price_s=sudden_price_s)
        errors = [tool_changes(table, HOLDING, 1.0, params) for table in simulated] - truth
        rows.append(params.model_dump() | {"mean error": np.abs(errors).mean(), "bias": errors.mean()})
    print(f"{len(labels)} operations, with {truth.mean():.1f} changes on average")
    return pd.DataFrame(rows).sort_values("mean error")


if __name__ == "__main__":
    results = (tune if "--tune" in sys.argv else score_operations)(Path(sys.argv[1]))
    print(results.round(3).to_string(index=False))
