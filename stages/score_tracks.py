"""Scores the trackers with TrackEval, and gives the paper's APMs from BoT-SORT's tracks and from the best one's."""

import pandas as pd

from lapbench.analysis.by_tracker import pixel_rows
from lapbench.core.files import read_json, write_json
from lapbench.core.params import Names
from lapbench.motion.settings import MotionParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run
from lapbench.tracking.benchmark import at_rates
from lapbench.tracking.comparison import Entry, compare
from lapbench.tracking.protocol import TrackingParams


def main(stage: Stage, detector: str) -> None:
    params = stage.read("tracking", TrackingParams)
    detections = at_rates(pd.read_parquet(paths.detections(detector)), params.rates)
    fastest = max(detections)

    entries = []
    for name in stage.read("trackers", Names):
        for tracker_run in read_json(paths.tracker_settings(detector, name)):
            rate = tracker_run["rate"]
            tracks = pd.read_parquet(paths.tracks(detector, name), filters=[("rate", "==", rate)])
            entries.append(Entry(name, rate, tracks.drop(columns="rate"), tracker_run))
    for name in stage.read("track_files", Names):
        tracks = pd.read_parquet(paths.submitted_tracks(detector, name))
        entries.append(Entry.from_file(name, tracks, fastest, detections[fastest]))

    truth = pd.read_parquet(paths.tracking_truth(detector))
    result = compare(entries, truth, detections, read_json(paths.holdout_parts(detector)), params)
    by_tracker = pixel_rows(entries, result["best"], stage.read("motion", MotionParams))
    write_json(paths.instrument_result(detector, "tracking"), {**result, "pixel_apms": by_tracker})


if __name__ == "__main__":
    run(main)
