"""Detects instruments throughout the held-out operations, once for all trackers."""

from functools import partial
from pathlib import Path

import pandas as pd
from pydantic import PositiveInt

from lapbench.core.files import atomic, digest_files, read_json
from lapbench.core.stage import Stage, run
from lapbench.data.boxes import consecutive_runs, looked_at, with_empty_frames
from lapbench.detection.detector import Detector
from lapbench.detection.settings import DetectParams
from lapbench.nets.hardware import set_up
from lapbench.study.catalog import Catalog


def main(stage: Stage, detector: str) -> None:
    params, min_frames = stage.read("detect", DetectParams), stage.read("runs.min_frames", PositiveInt | None)
    catalog, weights = Catalog.load(Path("work/data/boxed.json")), Path("models/detectors", detector, "operation.pt")
    recordings, hardware = catalog.recordings(stage.data_folder), set_up(stage.run)
    model, method = Detector.load(weights, hardware), (digest_files([weights]), params, min_frames, hardware.device)

    def detect(case: str, path: Path) -> None:
        frames = recordings[case].distinct_frames(params.fps)
        found = model.detect(case, frames, **params.model_dump(exclude={"fps"}))
        seen = looked_at(found)
        runs = consecutive_runs(seen, min_frames) if min_frames and recordings[case].stills else seen.assign(run=1)
        with_empty_frames(found, runs).to_parquet(path)

    parts = read_json(Path("work/holdout", detector, "operation/parts.json"))
    held_out = sorted(parts["val"] + parts["test"])
    files = [stage.cache.get((case, catalog.key(case), method), ".parquet", partial(detect, case)) for case in held_out]
    with atomic(Path("work/detections", f"{detector}.parquet")) as path:
        pd.concat(map(pd.read_parquet, files), ignore_index=True).to_parquet(path)


if __name__ == "__main__":
    run(main)
