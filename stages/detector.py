"""Trains one detector on one holdout."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import digest_files, write_json
from lapbench.data.boxes import Tools
from lapbench.data.catalog import Catalog
from lapbench.detection.settings import params_of
from lapbench.detection.training import train_detector
from lapbench.nets.hardware import set_up
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str, holdout: str) -> None:
    params, tools = stage.read(f"detector.{detector}", params_of(detector)), stage.read("tools", Tools)
    files = {part: Path("work/holdout", detector, holdout, f"{part}.parquet") for part in ("train", "val")}
    catalog, hardware = Path("work/data/boxed.json"), set_up(stage.run)
    history = train_detector(
        detector,
        params,
        {part: pd.read_parquet(path) for part, path in files.items()},
        Catalog.load(catalog).recordings(stage.data_folder),
        tools,
        stage.read("data.terms", str),
        hardware,
        Path("models/detectors", detector, f"{holdout}.pt"),
        stage.cache.path((params, tools, hardware, digest_files([catalog, *files.values()])), ".unfinished"),
    )
    write_json(Path("results/instruments", detector, holdout, "training.json"), history)


if __name__ == "__main__":
    run(main)
