"""Measures the instruments' motion on the best tracker's tracks."""

from pathlib import Path
from typing import Any

import pandas as pd

from lapbench.core.files import write_json
from lapbench.core.params import RunParams
from lapbench.core.workers import fan_out
from lapbench.data.catalog import Catalog
from lapbench.data.timeline import intervals_of
from lapbench.motion.apm import measure
from lapbench.motion.heatmap import heat_map
from lapbench.motion.settings import MotionParams
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str) -> None:
    params, folder = stage.read("motion", MotionParams), Path("results/instruments", detector)
    cases, takeovers = (
        pd.read_parquet(f"work/best_tracks/{detector}.parquet").groupby("case"),
        pd.read_parquet("work/data/takeovers.parquet"),
    )
    recordings = Catalog.load(Path("work/data/boxed.json")).recordings(stage.data_folder)

    def one(task: tuple[str, pd.DataFrame], _: RunParams) -> tuple[str, dict[str, Any]]:
        case, rows = task
        return case, measure(rows, params, recordings[case], None, intervals_of(takeovers, case, "takeover")).apms

    apms = dict(fan_out(one, cases, stage.run, "Measuring motion"))
    write_json(folder / "apm.json", apms)
    write_json(folder / "heat_maps.json", {case: heat_map(rows).round(4).tolist() for case, rows in cases})


if __name__ == "__main__":
    run(main)
