"""Splits the labelled cases, and picks the frames with boxes that a detector learns and is scored on."""

import pandas as pd

from lapbench.core.files import write_json
from lapbench.data.boxes import thin
from lapbench.data.catalog import Catalog
from lapbench.data.holdout import HoldoutParams, case_parts, frame_parts
from lapbench.data.splits import PARTS
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str, holdout: str) -> None:
    params = stage.read("holdout", HoldoutParams)
    catalog = Catalog.load(paths.BOXED_CATALOG)
    boxes = pd.read_parquet(paths.BOXES)
    if holdout == "frame":
        boxes = thin(boxes, params.fps)
        row_parts = frame_parts(boxes, params.seed)
        cases = {part: set(boxes.loc[row_parts == part, "case"]) for part in PARTS}
        cases["train"] |= set(catalog.cases) - set(boxes["case"])
    else:
        parts = case_parts(boxes, catalog, params, holdout)
        row_parts = boxes["case"].map(parts)
        cases = {part: {case for case in parts if parts[case] == part} for part in PARTS}
    write_json(paths.holdout_parts(detector, holdout), {part: sorted(cases[part]) for part in PARTS})
    for part in PARTS:
        thin(boxes[row_parts == part], params.fps).to_parquet(paths.holdout_boxes(detector, holdout, part))


if __name__ == "__main__":
    run(main)
