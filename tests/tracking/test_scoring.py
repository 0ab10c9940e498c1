import json

import numpy as np
import pytest

from lapbench.tracking.benchmark import compare
from lapbench.tracking.scoring import score_tracks
from tests.builders import box_table

T = np.arange(10.0)
STILL = 100 + 0 * T
TRUTH = box_table(T, ("hook", 1, STILL, STILL))


def test_tud_campus(real_data, cli):
    folder = real_data / "mot/TUD-Campus"
    scores = json.loads(cli("score", "tracks", folder / "gt.txt", folder / "test.txt", "--json")[1])
    expected = {"mota": 0.526462, "idf1": 0.557659, "hota": 0.391397, "deta": 0.418047, "assa": 0.369121}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert scores["id_switches"] == 7


def test_one_switch_halfway():
    scores = score_tracks(TRUTH, TRUTH.assign(track=1 + (T >= 5)))
    assert (scores["hota"], scores["mota"], scores["idf1"]) == pytest.approx((0.5**0.5, 0.9, 0.5))


def test_only_annotated_frames_count():
    assert score_tracks(TRUTH[::5], TRUTH)["hota"] == 1
    half_empty = box_table(T, ("hook", 1, np.where(T < 5, STILL, np.nan), STILL))
    assert score_tracks(half_empty, TRUTH)["deta"] == pytest.approx(0.5)
    assert score_tracks(TRUTH, TRUTH[:0])["hota"] == 0


def test_the_best_tracker_is_chosen_on_validation_cases():
    import pandas as pd

    broken = TRUTH.assign(track=range(10))
    truth = pd.concat([TRUTH, TRUTH.assign(case="b")])
    tracks = {"x": pd.concat([broken, TRUTH.assign(case="b")]), "y": pd.concat([TRUTH, broken.assign(case="b")])}
    result = compare(truth, truth.drop(columns="track"), tracks, {"a": "val", "b": "test"}, 0.5)
    assert (result["best"], result["test"]["x"]["hota"], result["identities_derived"]) == ("y", 1, False)


def test_identities_are_derived_only_where_the_class_tells_them():
    second = np.where(T == 7, 400, np.nan)
    truth = box_table(T, ("grasper", 1, STILL, STILL), ("grasper", 2, second, STILL)).drop(columns="track")
    found = truth.assign(run=truth["frame"] // 5)
    result = compare(truth, found, {"x": TRUTH.assign(run=T.astype(int) // 5)}, {"a": "test"}, 0.5)
    assert result["identities_derived"]
    assert (result["test"]["one_per_class"]["frames"], result["test"]["one_per_class"]["hota"]) == (5, 1)
