"""Mean average precision by COCO's rules, on the frames that the truth lists."""

import io
from contextlib import redirect_stdout
from typing import Any

import pandas as pd
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from lapbench.data.boxes import BOX, KEY, looked_at, present


def _coco(boxes: pd.DataFrame, frames: pd.DataFrame, tools: list[str]) -> COCO:
    rows = present(boxes).merge(frames, on=KEY)
    rows = rows[rows["tool"].isin(tools)].assign(score=lambda rows: rows.get("score", 1.0))
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in frames["image"]],
        "categories": [{"id": number} for number in range(len(tools))],
        "annotations": [
            {"id": number, "image_id": image, "category_id": tools.index(tool), "score": score, "iscrowd": 0}
            | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
            for number, (image, tool, score, x1, y1, x2, y2) in enumerate(
                rows[["image", "tool", "score", *BOX]].itertuples(index=False), 1
            )
        ],
    }
    coco.createIndex()
    return coco


def score_boxes(truth: pd.DataFrame, boxes: pd.DataFrame) -> dict[str, Any]:
    """Means are over the tools that occur in the truth; with none they are null."""
    frames = looked_at(truth)[KEY].assign(image=lambda frames: range(len(frames)))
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
