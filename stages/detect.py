"""Detects instruments throughout the held-out operations, once for all trackers."""

from pathlib import Path

import pandas as pd
from pydantic import PositiveInt

from lapbench.core.files import atomic, digest_files, read_json
from lapbench.core.params import RunParams
from lapbench.core.workers import fill_cache
from lapbench.data.boxes import consecutive_runs, looked_at, with_empty_frames
from lapbench.data.catalog import Catalog
from lapbench.detection.detector import load_detector
from lapbench.detection.settings import DetectParams
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str) -> None:
    params, min_frames = stage.read("detect", DetectParams), stage.read("runs.min_frames", PositiveInt | None)
    catalog, weights = Catalog.load(Path("work/data/boxed.json")), Path("models/detectors", detector, "operation.pt")
    recordings, cache = catalog.recordings(stage.data_folder), stage.cache
    engine = load_detector(weights, stage.run, cache.folder).engine(params.imgsz)

    def detect(case: str, path: Path, run: RunParams) -> None:
        frames = recordings[case].distinct_frames(params.fps)
        found = load_detector(weights, run, cache.folder).detect(case, frames, **params.model_dump(exclude={"fps"}))
        seen = looked_at(found)
        runs = consecutive_runs(seen, min_frames) if min_frames and recordings[case].stills else seen.assign(run=1)
        with_empty_frames(found, runs).to_parquet(path)

    parts = read_json(Path("work/holdout", detector, "operation/parts.json"))
    method = (digest_files([weights]), params, min_frames, engine)
    keys = {case: (case, catalog.key(case), method) for case in sorted(parts["val"] + parts["test"])}
    files = fill_cache(cache, keys, ".parquet", detect, stage.run, "Detecting", network=True).values()
    with atomic(Path("work/detections", f"{detector}.parquet")) as path:
        pd.concat(map(pd.read_parquet, files), ignore_index=True).to_parquet(path)


if __name__ == "__main__":
    run(main)
