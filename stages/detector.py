"""Trains one detector."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import write_json
from lapbench.core.stage import Stage, run
from lapbench.data.boxes import Tools
from lapbench.detection.settings import DetectorParams
from lapbench.detection.training import train_detector
from lapbench.nets.hardware import set_up
from lapbench.study.catalog import Catalog


def main(stage: Stage, detector: str) -> None:
    history = train_detector(
        detector,
        stage.read(f"detector.{detector}", DetectorParams),
        {part: pd.read_parquet(f"work/holdout/{detector}/{part}.parquet") for part in ("train", "val")},
        Catalog.load(Path("work/data/boxed.json")).recordings(stage.data_folder),
        stage.read("tools", Tools),
        set_up(stage.run),
        Path("models/detectors", f"{detector}.pt"),
    )
    write_json(Path("results/instruments", detector, "training.json"), history)


if __name__ == "__main__":
    run(main)
