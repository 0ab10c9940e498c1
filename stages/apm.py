"""Measures the instruments' motion on the best tracker's tracks."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import write_json
from lapbench.core.stage import Stage, run
from lapbench.motion.apm import apms
from lapbench.motion.heatmap import heat_map
from lapbench.motion.trajectories import MotionParams


def main(stage: Stage, detector: str) -> None:
    tracks, folder = pd.read_parquet(f"work/best_tracks/{detector}.parquet"), Path("results/instruments", detector)
    write_json(folder / "apm.json", apms(tracks, stage.read("motion", MotionParams)))
    heat_maps = {case: heat_map(rows).round(4).tolist() for case, rows in tracks.groupby("case")}
    write_json(folder / "heat_maps.json", heat_maps)


if __name__ == "__main__":
    run(main)
