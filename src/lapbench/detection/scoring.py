"""Mean average precision by COCO's rules, on the frames that the truth lists."""

import io
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import pandas as pd
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from lapbench.data.boxes import KEY, looked_at, present
from lapbench.data.formats.coco import to_coco

CONFIDENT = 0.25


def _coco(boxes: pd.DataFrame, frames: pd.DataFrame, tools: list[str]) -> COCO:
    coco = COCO()
    coco.dataset = to_coco(boxes, tools, frames)
    coco.createIndex()
    return coco


def confusion(truth: pd.DataFrame, boxes: pd.DataFrame) -> dict[str, Any]:
    """Confident boxes, matched to the truth by overlap alone: counts of true tools by named ones, `none` last."""
    found = present(boxes).assign(score=lambda rows: rows.get("score", 1.0)).query("score >= @CONFIDENT")
    found = found.merge(looked_at(truth)[KEY], on=KEY)
    tables = [present(truth).reset_index(drop=True), found]
    if tables[0].empty:
        return {"tools": [], "counts": []}
    with redirect_stdout(io.StringIO()):
        coco = COCOeval(*(_coco(table.assign(tool="any"), truth, ["any"]) for table in tables), "bbox")
        coco.params.areaRng, coco.params.iouThrs = [[0, float("inf")]], [0.5]
        coco.evaluate()
    tools = sorted({*tables[0]["tool"], *found["tool"]})
    true, named = ([len(tools), *map(tools.index, table["tool"])] for table in tables)
    counts = np.zeros((len(tools) + 1,) * 2, int)
    for image in filter(None, coco.evalImgs):
        pairs = [*zip(image["dtMatches"][0], image["dtIds"], strict=True)]
        pairs += [(own, 0) for own, match in zip(image["gtIds"], image["gtMatches"][0], strict=True) if not match]
        for own, box in pairs:
            counts[true[int(own)], named[box]] += 1
    return {"tools": [*tools, "none"], "counts": counts.tolist()}


def score_boxes(truth: pd.DataFrame, boxes: pd.DataFrame) -> dict[str, Any]:
    """Means are over the tools that occur in the truth; with none they are null."""
    frames = looked_at(truth)
    counts = present(truth).groupby("tool").size()
    if counts.empty:
        return {"map50": None, "map": None, "frames": len(frames), "tools": {}}
    tools = list(counts.index)
    with redirect_stdout(io.StringIO()):
        coco = COCOeval(_coco(truth, frames, tools), _coco(boxes, frames, tools), "bbox")
        coco.params.areaRng, coco.params.maxDets = [[0, float("inf")]], [100]
        coco.evaluate()
        coco.accumulate()
    average_precision = coco.eval["precision"][..., 0, 0].mean(axis=1)  # (IoU threshold, tool)
    return {
        "map50": float(average_precision[0].mean()),
        "map": float(average_precision.mean()),
        "frames": len(frames),
        "tools": {
            tool: {"ap50": float(values[0]), "ap": float(values.mean()), "boxes": int(counts[tool])}
            for tool, values in zip(tools, average_precision.T, strict=True)
        },
    }
