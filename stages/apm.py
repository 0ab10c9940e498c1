"""Measures the instruments' motion in the held-out operations, as `lapbench analyze` does."""

from typing import Any

import pandas as pd

from lapbench.analysis.instruments import FollowSettings, follow_video
from lapbench.core.files import write_json
from lapbench.core.params import Names, RunParams
from lapbench.core.workers import fan_out
from lapbench.data.catalog import Catalog
from lapbench.data.timeline import intervals_of
from lapbench.detection.detector import load_detector
from lapbench.detection.settings import DetectParams
from lapbench.motion.apm import measure
from lapbench.motion.heatmap import heat_map
from lapbench.motion.settings import MotionParams
from lapbench.scene.status import StatusParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run
from lapbench.study.tuned import first_tracker, with_tuning
from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.registry import make_tracker


def main(stage: Stage, detector: str) -> None:
    detect = stage.read("detect", DetectParams)
    motion = stage.read("motion", MotionParams)
    settings = FollowSettings(stage.read("follow", FollowParams), stage.read("status", StatusParams))
    tracker = first_tracker(stage.read("trackers", Names))
    tracker_settings = with_tuning(stage.read("tracker", dict), tracker, paths.tracker_settings(detector, tracker))
    recordings = Catalog.load(paths.BOXED_CATALOG).recordings(stage.data_folder)
    takeovers = pd.read_parquet(paths.TAKEOVERS)
    cache_folder = stage.cache.folder

    def one(case: str, run: RunParams) -> tuple[dict[str, Any], list[list[float]]]:
        model = load_detector(paths.detector(detector), run, cache_folder)
        linker = make_tracker(tracker, tracker_settings, run)
        followed = follow_video(case, recordings[case], model, detect, linker, settings)
        measured = measure(followed.tracks, motion, followed.scene, None, intervals_of(takeovers, case, "takeover"))
        return measured.apms, heat_map(followed.tracks).round(4).tolist()

    cases = sorted(set(pd.read_parquet(paths.detections(detector), columns=["case"])["case"]))
    results = dict(zip(cases, fan_out(one, cases, stage.run, "Measuring motion", network=True), strict=True))
    write_json(paths.instrument_result(detector, "apm"), {case: apms for case, (apms, _) in results.items()})
    write_json(paths.instrument_result(detector, "heat_maps"), {case: heat for case, (_, heat) in results.items()})


if __name__ == "__main__":
    run(main)
