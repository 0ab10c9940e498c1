"""Splits the operations that have boxes, and picks the labelled frames that the detector learns and is scored on."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import write_json
from lapbench.core.stage import Stage, run
from lapbench.data.boxes import thin
from lapbench.data.splits import PARTS, HoldoutParams, holdout_split


def main(stage: Stage, detector: str) -> None:
    params, boxes = stage.read("holdout", HoldoutParams), pd.read_parquet("work/data/boxes.parquet")
    parts, folder = holdout_split(sorted(set(boxes["case"])), params), Path("work/holdout", detector)
    write_json(folder / "parts.json", parts)
    for part in PARTS:
        thin(boxes[boxes["case"].map(parts) == part], params.fps).to_parquet(folder / f"{part}.parquet")


if __name__ == "__main__":
    run(main)
