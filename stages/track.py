"""Links one detector's boxes with one tracker at each frame rate, after tuning it on the validation cases."""

import pandas as pd

from lapbench.core.files import atomic, read_json, write_json
from lapbench.core.params import Params
from lapbench.data.catalog import Catalog
from lapbench.study import paths
from lapbench.study.stage import Stage, run
from lapbench.tracking.benchmark import TrackerRun, at_rates, candidates, timed_link, tune
from lapbench.tracking.protocol import TrackingParams
from lapbench.tracking.registry import read_settings


def main(stage: Stage, detector: str, tracker: str) -> None:
    params = stage.read("tracking", TrackingParams)
    grid = stage.read(f"tuning.{tracker}", dict[str, list])
    entry = stage.read(f"tracker.{tracker}", dict)
    trials = candidates(tracker, read_settings(Params(paths.PARAMS, {"tracker": {tracker: entry}}), tracker), grid)
    recordings = Catalog.load(paths.BOXED_CATALOG).recordings(stage.data_folder)
    truth = pd.read_parquet(paths.tracking_truth(detector))
    val_cases = read_json(paths.holdout_parts(detector))["val"]

    tables = []
    runs = []
    for rate, found in at_rates(pd.read_parquet(paths.detections(detector)), params.rates).items():
        best = tune(tracker, trials, found[found["case"].isin(val_cases)], truth, recordings, params, stage.run)
        tracks, speed = timed_link(tracker, best, found, recordings, stage.run)
        tables.append(tracks.assign(rate=rate))
        runs.append(TrackerRun(rate=rate, settings=best.model_dump(), tuned=list(grid), frames_per_s=speed))
    with atomic(paths.tracks(detector, tracker)) as path:
        pd.concat(tables).to_parquet(path)
    write_json(paths.tracker_settings(detector, tracker), runs)


if __name__ == "__main__":
    run(main)
