"""Links one detector's boxes with one tracker at each frame rate, after tuning it on the validation cases."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import atomic, read_json, write_json
from lapbench.data.catalog import Catalog
from lapbench.study.stage import Stage, run
from lapbench.tracking.benchmark import at_rates, candidates, timed_link, tune
from lapbench.tracking.protocol import TrackingParams, params_of


def main(stage: Stage, detector: str, tracker: str) -> None:
    grid = stage.read(f"tuning.{tracker}", dict[str, list])
    settings = candidates(tracker, stage.read(f"tracker.{tracker}", params_of(tracker)), grid)
    recordings = Catalog.load(Path("work/data/boxed.json")).recordings(stage.data_folder)
    truth, val = (
        pd.read_parquet("work/data/boxes.parquet"),
        read_json(Path("work/holdout", detector, "operation/parts.json"))["val"],
    )
    tables, records = [], []
    rates = stage.read("tracking", TrackingParams).rates
    for rate, found in at_rates(pd.read_parquet(f"work/detections/{detector}.parquet"), rates).items():
        best = tune(tracker, settings, found[found["case"].isin(val)], truth, recordings, stage.run)
        tracks, speed = timed_link(tracker, best, found, recordings, stage.run)
        tables.append(tracks.assign(rate=rate))
        records.append({"rate": rate, "settings": best.model_dump(), "tuned": list(grid), "frames_per_s": speed})
    with atomic(Path("work/tracks", detector, f"{tracker}.parquet")) as path:
        pd.concat(tables).to_parquet(path)
    write_json(Path("work/tracks", detector, f"{tracker}.json"), records)


if __name__ == "__main__":
    run(main)
