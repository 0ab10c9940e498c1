"""Trains one detector on one holdout."""

import pandas as pd

from lapbench.core.files import digest_files, read_json, write_json
from lapbench.data.boxes import Tools
from lapbench.data.catalog import Catalog
from lapbench.detection.labelled import labelled_cases
from lapbench.detection.settings import params_of
from lapbench.detection.training import train_detector
from lapbench.nets.hardware import set_up
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str, holdout: str) -> None:
    params = stage.read(f"detector.{detector}", params_of(detector))
    tools = stage.read("tools", Tools)
    hardware = set_up(stage.run)
    catalog = Catalog.load(paths.BOXED_CATALOG)
    parts = read_json(paths.holdout_parts(detector, holdout))
    files = {part: paths.holdout_boxes(detector, holdout, part) for part in ("train", "val")}
    train, val = (
        labelled_cases(catalog, stage.data_folder, parts[part], pd.read_parquet(file)) for part, file in files.items()
    )
    inputs = (params, tools, hardware, parts, digest_files([paths.BOXED_CATALOG, *files.values()]))
    out = paths.detector(detector, holdout)
    history = train_detector(
        detector, params, train, val, tools, hardware, out, stage.cache.path(inputs, ".unfinished")
    )
    write_json(paths.holdout_result(detector, holdout, "training"), [epoch.model_dump() for epoch in history])


if __name__ == "__main__":
    run(main)
