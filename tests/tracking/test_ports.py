import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import lapbench
from lapbench.core.opencv import cv2
from lapbench.data.boxes import present, read_boxes, thin, write_boxes
from lapbench.phantom.crossings import MOTIONS, crossing_case
from lapbench.study.workspace import Workspace
from lapbench.tracking.linking import link
from lapbench.tracking.scoring import score_tracks
from lapbench.video.recordings import Recording
from tests.builders import box_table, write_video

T = np.arange(60.0)


def track(table, name="ports", recording=None):
    return link(table, Workspace.open(None).tracker(name), {"a": recording} if recording else {})


def test_graspers_that_jump_about_and_cross_are_told_apart_by_their_shafts(tmp_path):
    rng, ports = np.random.default_rng(0), [(-300, 150), (500, 900)]
    places = rng.uniform((300, 120), (560, 330), (2, len(T), 2))
    places[0, 20:30] = places[1, 35:50] = np.nan
    images = np.full((len(T), 480, 854, 3), (150, 60, 50), np.uint8)
    for port, own in zip(ports, places, strict=True):
        for image, place in zip(images, own, strict=True):
            if not np.isnan(place[0]):
                cv2.line(image, place.astype(int).tolist(), port, (40, 40, 40), 30)
    truth = box_table(T, *(("grasper", number, *own.T) for number, own in enumerate(places, 1)))
    recording = Recording(write_video(tmp_path / "a.mp4", T, images, rate=1))
    assert score_tracks(truth, track(truth, "ports", recording))["idf1"] > 0.95
    assert all(score_tracks(truth, track(truth, rule))["idf1"] < 0.7 for rule in ("one_per_class", "left_to_right"))


def test_without_pixels_continuity_carries_two_graspers_past_each_other():
    t = np.arange(100) / 25
    truth = box_table(t, ("grasper", 1, 200 + 100 * t, 200 + 0 * t), ("grasper", 2, 600 - 100 * t, 260 + 0 * t))
    assert score_tracks(truth, track(truth))["idf1"] == 1


def test_the_three_kinds_of_identity():
    t = np.arange(200.0)

    def shown(*spans):
        return np.where(np.any([(start <= t) & (t < end) for start, end in spans], axis=0), 700.0, np.nan)

    hook, clipper = shown((0, 10), (15, 25), (40, 50), (150, 160)), shown((28, 36))
    tracks = present(track(box_table(t, ("hook", 1, hook, 240 + 0 * t), ("clipper", 2, clipper, 240 + 0 * t))))
    counts = tracks[tracks["tool"] == "hook"][["track", "track_in_body", "track_in_view"]].nunique()
    assert counts.tolist() == [1, 3, 4]


def test_flicker_is_outvoted_blips_are_dropped_and_a_real_change_is_kept():
    t = np.arange(200) / 25
    tools = np.where(t < 4, "hook", "scissors").astype(object)
    table = box_table(t, ("hook", 1, 300 + t, 200 + 0 * t)).assign(
        tool=np.where(np.arange(200) % 9 == 4, "clipper", tools)
    )
    blip = table[50:51].assign(x1=700, x2=760, tool="bipolar")
    tracks = track(pd.concat([table, blip]).sort_values("frame"))
    assert len(tracks) == 200 and (tracks["tool"] == tools).mean() > 0.98


def test_the_counts_are_parameters(params):
    table = box_table(T, *(("needle", number, 100.0 * number + 0 * T, 200 + 0 * T) for number in (1, 3, 5)))
    assert track(table)["track"].nunique() == params.values["tracker"]["ports"]["other_count"]
    assert track(table.assign(tool="grasper"))["track"].nunique() == 3


@pytest.mark.parametrize("count", [1, 2, 60])
def test_no_tools_and_single_frames_are_ordinary(count):
    t = T[:count]
    assert present(track(box_table(t, ("hook", 1, np.nan * t, t)))).empty
    assert track(box_table(t, ("hook", 1, 100 + t, 100 + t)))["track"].tolist() == [1] * count


def test_two_real_identical_tools_at_one_frame_a_second(real_data):
    truth = thin(read_boxes(real_data / "two-tools/tracks.csv"), 1)
    assert score_tracks(truth, track(truth.sample(frac=1, random_state=0)))["idf1"] >= 0.95


def test_like_tools_that_cross_at_one_frame_a_second():
    truth = pd.concat(crossing_case(motion, True, seed) for motion in MOTIONS for seed in (100, 101))
    assert score_tracks(truth, track(truth))["idf1"] >= 0.9
    assert score_tracks(truth, track(truth, "left_to_right"))["idf1"] < 0.75


def test_equal_boxes_pass_through_each_other_though_one_is_missed():
    t = T[:13]
    left = np.where(t == 7, np.nan, 127 + 50 * t)
    truth = box_table(t, ("grasper", 1, left, 240 + 0 * t), ("grasper", 2, 720 - 50 * t, 244 + 0 * t))
    assert score_tracks(truth, track(truth))["idf1"] == 1


def test_whole_real_operations_show_the_labelled_tools_whichever_ran_before(real_data, tmp_path):
    tables = [read_boxes(path) for path in sorted(real_data.glob("operations/*.csv"))]
    write_boxes(tmp_path / "both.csv", pd.concat(tables))
    both = lapbench.track(tmp_path / "both.csv")
    for case, tracks in both.groupby("case"):
        labels = pd.read_csv(real_data / f"cholec80/tool_annotations/{case}-tool.txt", sep="\t", index_col="Frame")
        clipper = labels.index.isin(tracks.loc[tracks["tool"] == "clipper", "frame"])
        # A clipper is in view for a few percent of the time, so shuffled or random boxes score under 0.1.
        assert f1_score(labels["Clipper"], clipper) > 0.6
    pd.testing.assert_frame_equal(track(tables[-1]), tracks.reset_index(drop=True))
