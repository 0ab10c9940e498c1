"""Splits the boxes, and picks the labelled frames that a detector learns and is scored on."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import write_json
from lapbench.data.boxes import thin
from lapbench.data.splits import PARTS, HoldoutParams, holdout_split
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str, holdout: str) -> None:
    params, boxes = stage.read("holdout", HoldoutParams), pd.read_parquet("work/data/boxes.parquet")
    boxes = thin(boxes, params.fps) if holdout == "frame" else boxes
    parts, folder = holdout_split(boxes, params, holdout), Path("work/holdout", detector, holdout)
    write_json(folder / "parts.json", {part: sorted(set(boxes.loc[parts == part, "case"])) for part in PARTS})
    for part in PARTS:
        thin(boxes[parts == part], params.fps).to_parquet(folder / f"{part}.parquet")


if __name__ == "__main__":
    run(main)
