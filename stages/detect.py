"""Detects instruments throughout the held-out operations that have boxes, once for all trackers."""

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
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str) -> None:
    params = stage.read("detect", DetectParams)
    min_frames = stage.read("runs.min_frames", PositiveInt | None)
    catalog = Catalog.load(paths.BOXED_CATALOG)
    recordings = catalog.recordings(stage.data_folder)
    weights = paths.detector(detector)
    cache = stage.cache

    def detect(case: str, path: Path, run: RunParams) -> None:
        frames = recordings[case].distinct_frames(params.fps)
        found = load_detector(weights, run, cache.folder).detect(case, frames, **params.model_dump(exclude={"fps"}))
        seen = looked_at(found)
        runs = consecutive_runs(seen, min_frames) if min_frames and recordings[case].stills else seen.assign(run=1)
        with_empty_frames(found, runs).to_parquet(path)

    parts = read_json(paths.holdout_parts(detector))
    cases = set(pd.read_parquet(paths.BOXES, columns=["case"])["case"]) & {*parts["val"], *parts["test"]}
    engine = load_detector(weights, stage.run, cache.folder).engine(params.imgsz)
    method = (digest_files([weights]), params, min_frames, engine)
    keys = {case: (case, catalog.key(case), method) for case in sorted(cases)}
    files = fill_cache(cache, keys, ".parquet", detect, stage.run, "Detecting", network=True).values()
    with atomic(paths.detections(detector)) as path:
        pd.concat(map(pd.read_parquet, files), ignore_index=True).to_parquet(path)


if __name__ == "__main__":
    run(main)
