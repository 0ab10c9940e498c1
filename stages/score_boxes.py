"""Measures a detector's mAP on operations that it was not trained on."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import read_json, write_json
from lapbench.core.params import Fraction
from lapbench.core.stage import Stage, run
from lapbench.detection.detector import Detector
from lapbench.detection.scoring import score_boxes
from lapbench.detection.settings import InputSize
from lapbench.nets.hardware import set_up
from lapbench.study.catalog import Catalog

# Average precision needs the whole precision-recall curve, not only the confident end.
LOWEST_SCORE = 0.001


def main(stage: Stage, detector: str) -> None:
    iou, imgsz = stage.read("detect.iou", Fraction), stage.read("detect.imgsz", InputSize | None)
    recordings = Catalog.load(Path("work/data/boxed.json")).recordings(stage.data_folder)
    model = Detector(Path("models/detectors", f"{detector}.pt"), set_up(stage.run))
    result = {"parts": read_json(Path("work/holdout", detector, "parts.json"))}
    for part in ("val", "test"):
        truth = pd.read_parquet(f"work/holdout/{detector}/{part}.parquet")
        found = [
            model.detect(case, recordings[case].frames_at(rows["frame"]), conf=LOWEST_SCORE, iou=iou, imgsz=imgsz)
            for case, rows in truth.groupby("case")
        ]
        result[part] = score_boxes(truth, pd.concat(found))
    write_json(Path("results/instruments", detector, "detection.json"), result)


if __name__ == "__main__":
    run(main)
