"""Measures a detector's boxes and masks on the frames that one holdout kept from it."""

import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.files import read_json, write_json
from lapbench.core.params import Fraction
from lapbench.data.catalog import Catalog
from lapbench.detection.detector import load_detector
from lapbench.detection.evaluation import evaluate
from lapbench.detection.labelled import labelled_cases
from lapbench.detection.settings import InputSize
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str, holdout: str) -> None:
    iou = stage.read("detect.iou", Fraction)
    imgsz = stage.read("detect.imgsz", InputSize | None)
    catalog = Catalog.load(paths.BOXED_CATALOG)
    model = load_detector(paths.detector(detector, holdout), stage.run, stage.cache.folder)
    parts = read_json(paths.holdout_parts(detector, holdout))
    tested = {catalog.cases[case].operation for case in parts["test"]}
    seen = sorted(tested.intersection(model.card.cases if model.card else []))
    if seen and holdout != "frame":
        raise UserError(f"the weights that {detector} starts from have seen the test case {some(seen)}; change holdout")
    result = {"parts": parts, "tools": list(model.tools), "engine": model.engine(imgsz)}
    for part in ("val", "test"):
        boxes = pd.read_parquet(paths.holdout_boxes(detector, holdout, part))
        cases = labelled_cases(catalog, stage.data_folder, parts[part], boxes)
        result[part] = evaluate(model, cases, imgsz, iou).model_dump()
    write_json(paths.holdout_result(detector, holdout, "detection"), result)


if __name__ == "__main__":
    run(main)
