"""Links one detector's boxes with one tracker."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import atomic
from lapbench.core.stage import Stage, run
from lapbench.study.catalog import Catalog
from lapbench.tracking.linking import link, make_method
from lapbench.tracking.protocol import params_of


def main(stage: Stage, detector: str, tracker: str) -> None:
    method = make_method(tracker, stage.read(f"tracker.{tracker}", params_of(tracker)), stage.run)
    recordings = Catalog.load(Path("work/data/boxed.json")).recordings(stage.data_folder)
    tracks = link(pd.read_parquet(f"work/detections/{detector}.parquet"), method, recordings)
    with atomic(Path("work/tracks", detector, f"{tracker}.parquet")) as path:
        tracks.to_parquet(path)


if __name__ == "__main__":
    run(main)
