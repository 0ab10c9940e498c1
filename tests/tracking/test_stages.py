"""The tracking stages, one after another in this process, on boxes alone."""

from types import SimpleNamespace

import pandas as pd
import pytest

from lapbench.core.files import atomic, read_json, write_json
from lapbench.core.params import Params, RunParams
from lapbench.data.catalog import Catalog
from lapbench.phantom.crossings import crossing_case
from lapbench.study import paths
from stages import score_tracks, track, tracking_truth

PLUGIN = """
class RowOrder:
    def link(self, boxes, recording):
        return boxes.groupby("frame").cumcount()
"""


@pytest.fixture
def run_stages(params, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Catalog, "load", lambda path: SimpleNamespace(recordings=lambda folder: {}))
    (tmp_path / "row_order.py").write_text(PLUGIN)
    truth = pd.concat(crossing_case("sweeping", True, seed, fps=2).query("time_s < 30") for seed in range(3))
    for path, table in ((paths.BOXES, truth), (paths.detections("d"), truth.drop(columns="track").assign(run=1))):
        with atomic(path) as partial:
            table.to_parquet(partial)
    write_json(paths.holdout_parts("d"), {"val": ["sweeping_0"], "test": ["sweeping_1", "sweeping_2"]})

    def run(trackers):
        values = params.values | {"trackers": trackers, "tracking": params.values["tracking"] | {"rates": [1, 2, 25]}}
        values["tracker"] = values["tracker"] | {"mine": {"source": "row_order:RowOrder", "options": {}}}
        values["tuning"] = {"ports": {"min_score": [0.99, 0.2]}, "mine": {}}
        changed = Params(paths.PARAMS, values)
        stage = SimpleNamespace(read=changed.read, run=params.read("run", RunParams).alone(1), data_folder=tmp_path)
        tracking_truth.main(stage, "d")
        for name in trackers:
            track.main(stage, "d", name)
        score_tracks.main(stage, "d")
        return read_json(paths.instrument_result("d", "tracking"))

    return run


def test_a_plugin_is_compared_with_the_others_at_each_distinct_rate(run_stages):
    result = run_stages(["mine", "ports"])
    idf1 = {(row["tracker"], row["fps"]): row["idf1"] for row in result["rows"] if row["part"] == "test"}
    assert set(idf1) == {("mine", 1), ("mine", 2), ("ports", 1), ("ports", 2)}
    assert idf1["ports", 2] == 1 and idf1["mine", 2] < 0.7 and result["best"] == "ports"


def test_with_no_trackers_nothing_is_scored(run_stages):
    result = run_stages([])
    assert (result["best"], result["rows"]) == (None, [])
