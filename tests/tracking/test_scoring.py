import json

import numpy as np
import pandas as pd
import pytest

from lapbench.analysis.by_tracker import pixel_rows
from lapbench.data.boxes import write_boxes
from lapbench.motion.settings import MotionParams
from lapbench.report.instruments import tracking_section
from lapbench.tracking.comparison import Entry, compare, score_entry
from lapbench.tracking.protocol import TrackingParams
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


@pytest.fixture
def tracking(params):
    return params.read("tracking", TrackingParams)


def rows_of(truth, detections, tracks, tracking):
    return score_entry(Entry("any", 1, tracks, None), truth, detections, "test", tracking)


def test_each_kind_of_identity_is_scored_against_its_own(tracking):
    truth = TRUTH.assign(track_in_view=1 + (T >= 5))
    assert [row["idf1"] for row in rows_of(truth, truth, truth, tracking)] == [1, 1]
    assert [row["idf1"] for row in rows_of(truth, truth, TRUTH, tracking)] == [1, 0.5]


def test_intervals_resample_whole_operations(tracking):
    truth = pd.concat(TRUTH.assign(case=case) for case in "abcdefgh")
    tracks = truth.assign(track=np.where(truth["case"] < "e", 1 + truth["frame"] // 5, 1))
    scores = score_tracks(truth, tracks, intervals=tracking)
    # The number of bad operations in a resample is binomial(8, 1/2), whose central 95% is 1 to 7.
    assert scores["idf1"] == 0.75 and scores["intervals"]["idf1"] == pytest.approx([1 - 7 / 16, 1 - 1 / 16], abs=0.01)


def test_many_runs_of_two_operations_are_listed_and_get_no_interval(tracking):
    truth = pd.concat(TRUTH.assign(case=case, run=T.astype(int) // 2) for case in "ab")
    tracks = truth.assign(track=np.where(truth["case"] == "a", truth["frame"], truth["run"]))
    (row,) = rows_of(truth, truth, tracks, tracking)
    assert (row["sequences"], row["operations"]) == (10, 2) and "intervals" not in row
    assert {name: scores["idf1"] for name, scores in row["by_operation"].items()} == {"a": 0.5, "b": 1}


def test_a_frame_with_two_graspers_costs_only_that_frame(tracking):
    second = np.where(T == 7, 400, np.nan)
    truth = box_table(T, ("grasper", 1, STILL, STILL), ("grasper", 2, second, STILL))
    (row,) = rows_of(truth.drop(columns="track"), truth, truth, tracking)
    assert (row["frames"], row["hota"]) == (9, 1)


def test_within_class_a_misnamed_box_is_a_miss_and_a_false_box():
    tracks = TRUTH.assign(tool=np.where(T < 8, "hook", "scissors"))
    assert score_tracks(TRUTH, tracks)["mota"] == 1
    scores = score_tracks(TRUTH, tracks, within_class=True)
    assert (scores["mota"], scores["idf1"], scores["deta"]) == pytest.approx((0.6, 0.8, 8 / 12))


@pytest.mark.parametrize("frames", [[1, 26, 76], [1, 31, 60]])
def test_motchallenge_truth_that_labels_few_frames(cli, tmp_path, frames):
    t = np.arange(100) / 25
    tracks = box_table(t, ("hook", 1, np.where(t == 2, np.nan, 100), 100 + 0 * t))
    write_boxes(tmp_path / "tracks.csv", tracks)
    (tmp_path / "gt.txt").write_text("".join(f"{frame},1,71,71,60,60,1,1,1\n" for frame in frames))
    _, out, error = cli("score", "tracks", "gt.txt", "tracks.csv", "--json")
    assert json.loads(out)["hota"] == 1 and "are scored" in error


def test_the_comparison_picks_no_control_and_gives_botsorts_apms(params, tracking):
    truth = pd.concat(box_table(T, ("hook", 1, 100 + 10 * T, STILL), case=case) for case in "abc")
    run = {"rate": 1, "settings": {}, "tuned": [], "frames_per_s": 9}
    entries = [
        Entry("one_per_class", 1, truth, run),
        Entry("botsort", 1, truth.assign(track=truth["frame"] // 5), run),
        Entry("ports", 1, truth.assign(track=truth["frame"] // 9), run),
    ]
    result = compare(entries, truth, {1: truth}, {"val": ["a"], "test": ["b", "c"]}, tracking)
    assert result["best"] == "ports"
    by_tracker = pixel_rows(entries, "ports", params.read("motion", MotionParams))
    _, listed, _, table_3 = tracking_section("d", result | {"pixel_apms": by_tracker}, True).tables
    assert listed.rows["IDF1"].tolist() == pytest.approx([1, 1, 0.5, 0.5, 0.9, 0.9])
    assert table_3.rows["Tracker"].tolist() == ["BoT-SORT"] * 3 + ["Port-aware"] * 3
    assert table_3.rows["Path length (px/min)"][0] == pytest.approx(80 * 6)


def test_a_study_may_have_no_tracker(tracking):
    result = compare([], TRUTH, {1: TRUTH}, {"val": [], "test": ["a"]}, tracking)
    assert "No tracker" in tracking_section("d", result | {"pixel_apms": []}, True).text
