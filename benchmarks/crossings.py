"""IDF1 of two like graspers that cross, from boxes alone at 1 frame a second. The cases are synthetic.

    python benchmarks/crossings.py

The port-aware tracker's settings were chosen on seeds 0 to 19, so others are scored here. ByteTrack is tuned on the
first of those seeds for each row.
"""

import pandas as pd

from lapbench.core.params import load_yaml
from lapbench.phantom.crossings import MOTIONS, crossing_case
from lapbench.study.template import PACKAGE
from lapbench.study.workspace import Workspace
from lapbench.tracking.benchmark import candidates, tune
from lapbench.tracking.linking import link
from lapbench.tracking.protocol import TrackingParams
from lapbench.tracking.registry import make_tracker, read_settings
from lapbench.tracking.scoring import score_tracks

TUNING_SEEDS = range(4)
TEST_SEEDS = range(200, 220)


def main() -> None:
    workspace = Workspace.open(None)
    params = workspace.params.read("tracking", TrackingParams)
    run = workspace.run.alone(1)
    stock_grid = load_yaml(PACKAGE / "presets/real_footage.yaml")["tuning"]["bytetrack"]
    grids = {"ports": {}, "bytetrack": stock_grid | {"high_score": [0.5]}, "left_to_right": {}}
    rows = {}
    for motion in MOTIONS:
        for boxes, shaped in (("shaped", True), ("equal squares", False)):
            tuning = pd.concat(crossing_case(motion, shaped, seed) for seed in TUNING_SEEDS)
            test = pd.concat(crossing_case(motion, shaped, seed) for seed in TEST_SEEDS)
            row = {}
            for name, grid in grids.items():
                trials = candidates(name, read_settings(workspace.params, name), grid)
                tracker = make_tracker(name, tune(name, trials, tuning, tuning, {}, params, run), run)
                row[name] = score_tracks(test, link(test, tracker, {}))["idf1"]
            rows[f"{motion}, {boxes}"] = row
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
