"""Scores the trackers with TrackEval, and passes on the tracks of the best on the validation cases."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import atomic, read_json, write_json
from lapbench.core.params import Fraction
from lapbench.core.stage import Stage, run
from lapbench.tracking.benchmark import compare
from lapbench.tracking.protocol import Trackers


def main(stage: Stage, detector: str) -> None:
    tracks = {
        name: pd.read_parquet(f"work/tracks/{detector}/{name}.parquet") for name in stage.read("trackers", Trackers)
    }
    result = compare(
        pd.read_parquet("work/data/boxes.parquet"),
        pd.read_parquet(f"work/detections/{detector}.parquet"),
        tracks,
        read_json(Path("work/holdout", detector, "parts.json")),
        stage.read("tracker.one_per_class.high_score", Fraction),
    )
    write_json(Path("results/instruments", detector, "tracking.json"), result)
    with atomic(Path("work/best_tracks", f"{detector}.parquet")) as path:
        tracks[result["best"]].to_parquet(path)


if __name__ == "__main__":
    run(main)
