import json

import numpy as np
import pandas as pd
import pytest

from lapbench.tracking.benchmark import score_rows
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


def test_each_kind_of_identity_is_scored_against_its_own():
    truth = TRUTH.assign(track_in_view=1 + (T >= 5))
    assert [row["idf1"] for row in score_rows(truth, truth, truth, "test")] == [1, 1]
    assert [row["idf1"] for row in score_rows(truth, truth, TRUTH, "test")] == [1, 0.5]


def test_intervals_resample_whole_cases():
    truth = pd.concat(TRUTH.assign(case=case) for case in "abc")
    scores = score_tracks(truth, truth.assign(track=np.where(truth["case"] == "a", 1 + truth["frame"] // 5, 1)))
    assert scores["idf1"] == pytest.approx(5 / 6) and scores["intervals"]["idf1"][1] == 1
    assert 0.5 <= scores["intervals"]["idf1"][0] <= 2 / 3


def test_identities_are_derived_only_where_the_class_tells_them():
    second = np.where(T == 7, 400, np.nan)
    truth = box_table(T, ("grasper", 1, STILL, STILL), ("grasper", 2, second, STILL)).drop(columns="track")
    (row,) = score_rows(truth, truth.assign(run=truth["frame"] // 5), TRUTH.assign(run=T.astype(int) // 5), "test")
    assert (row["frames"], row["hota"]) == (5, 1)
