"""Measures a detector's mAP on the frames that one holdout kept from it."""

from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.files import read_json, write_json
from lapbench.core.params import Fraction
from lapbench.data.catalog import Catalog
from lapbench.detection.detector import load_detector
from lapbench.detection.layout import LOWEST_SCORE
from lapbench.detection.scoring import confusion, score_boxes
from lapbench.detection.settings import InputSize
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str, holdout: str) -> None:
    iou, imgsz = stage.read("detect.iou", Fraction), stage.read("detect.imgsz", InputSize | None)
    recordings = Catalog.load(Path("work/data/boxed.json")).recordings(stage.data_folder)
    model = load_detector(Path("models/detectors", detector, f"{holdout}.pt"), stage.run, stage.cache.folder)
    folder = Path("work/holdout", detector, holdout)
    result = {"parts": read_json(folder / "parts.json"), "tools": list(model.tools), "engine": model.engine(imgsz)}
    if holdout != "frame" and model.card and (seen := sorted(set(model.card.cases) & set(result["parts"]["test"]))):
        raise UserError(f"the weights that {detector} starts from have seen the test case {some(seen)}; change holdout")
    for part in ("val", "test"):
        truth = pd.read_parquet(folder / f"{part}.parquet")
        found = pd.concat(
            model.detect(case, recordings[case].frames_at(rows["frame"]), conf=LOWEST_SCORE, iou=iou, imgsz=imgsz)
            for case, rows in truth.groupby("case")
        )
        result[part] = score_boxes(truth, found) | {"confusion": confusion(truth, found)}
    write_json(Path("results/instruments", detector, holdout, "detection.json"), result)


if __name__ == "__main__":
    run(main)
