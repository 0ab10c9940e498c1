from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import normalize

from lapbench.core.errors import UserError
from lapbench.core.params import Params, RunParams
from lapbench.data.boxes import present, read_boxes, write_boxes
from lapbench.study.workspace import Workspace
from lapbench.tracking.appearance import similarity
from lapbench.tracking.benchmark import candidates, tune
from lapbench.tracking.linking import link
from lapbench.tracking.online import NOTHING, Detections
from lapbench.tracking.protocol import TrackingParams
from lapbench.tracking.registry import make_tracker, read_settings
from lapbench.tracking.trackers.boxmot_others import CLASSES, BoxmotParams
from lapbench.tracking.trackers.unitrack import UniTrack
from lapbench.video.recordings import Recording
from tests.builders import box_table, write_video

T = np.arange(40) / 10
HOOK = ("hook", 1, 100 + 20 * T, 100 + 0 * T)


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    """Blank frames, on which camera compensation has nothing to hold."""
    path = write_video(tmp_path_factory.mktemp("video") / "a.mp4", T, np.zeros((40, 480, 854, 3), np.uint8), rate=10)
    return {"a": Recording(path), "b": Recording(path)}


@pytest.fixture(scope="module", params=["botsort", "bytetrack", "unitrack"])
def method(request):
    return Workspace.open(None).tracker(request.param)


def test_clear_paths_keep_their_identities_and_boxes_in_every_case(method, blank):
    table = box_table(T, HOOK, ("grasper", 2, 700 - 20 * T, 300 + 0 * T))
    tracks = link(pd.concat([table, table.assign(case="b")]).drop(columns="track"), method, blank)
    for _, rows in tracks.groupby("case"):
        pd.testing.assert_frame_equal(rows.assign(case="a").reset_index(drop=True), table)


@pytest.mark.parametrize(("gap_s", "identities"), [(0.5, 1), (2, 2)])
@pytest.mark.parametrize("looked_at", [True, False])
def test_the_buffer_is_in_seconds_and_gaps_age_the_tracks(method, blank, gap_s, identities, looked_at):
    table = box_table(T, ("hook", 1, np.where((T > 1) & (1 + gap_s > T), np.nan, 100), 100 + 0 * T))
    tracks = link(table if looked_at else present(table), method, blank)
    assert tracks["track"].nunique() == identities


def test_a_track_never_changes_tool(method, blank):
    table = box_table(T, HOOK).assign(tool=np.where(T < 2, "hook", "scissors"))
    assert link(table, method, blank).groupby("track")["tool"].nunique().tolist() == [1, 1]


def test_a_video_with_no_tools_keeps_its_frames(method, blank):
    tracks = link(box_table(T, ("hook", 1, np.nan * T, T)), method, blank)
    assert (len(tracks), len(present(tracks))) == (40, 0)


@pytest.mark.parametrize("name", CLASSES)
def test_any_boxmot_tracker_runs_by_its_name(name, blank, params):
    method = make_tracker(name, BoxmotParams(buffer_s=1, options={}), params.read("run", RunParams))
    tracks = present(link(box_table(T[:10], ("hook", 1, 100 + T[:10], 100 + 0 * T[:10])), method, blank))
    assert tracks["track"].nunique() == 1 and len(tracks) >= 7


def test_tuning_picks_the_settings_that_score_best(params):
    truth = box_table(T, ("hook", 1, np.where((T > 1) & (T < 3), np.nan, 100), 100 + 0 * T))
    settings = candidates("bytetrack", read_settings(params, "bytetrack"), {"buffer_s": [0.5, 5]})
    tracking, run = params.read("tracking", TrackingParams), params.read("run", RunParams)
    assert tune("bytetrack", settings, truth, truth, {}, tracking, run).buffer_s == 5


def test_trackers_say_when_they_lack_pixels(cli, tmp_path):
    write_boxes(tmp_path / "b.csv", box_table(T, HOOK).drop(columns=["track", "score"]))
    status, _, error = cli("track", "b.csv", "--out", "t.csv", "--tracker", "unitrack")
    assert status == 2 and "needs the pixels" in error
    status, _, error = cli("track", "b.csv", "--out", "t.csv")
    assert status == 0 and "has no pixels" in error
    assert read_boxes(tmp_path / "t.csv")["track"].tolist() == [1] * 40
    assert cli("track", "b.csv", "--out", "b.csv")[0] == 2


def test_similarity_follows_its_definition():
    torch.manual_seed(0)
    tracks, found = (normalize(1 + 0.2 * torch.randn(count, 5, 8), dim=-1) for count in (2, 3))
    weights = np.exp(100 * (tracks.flatten(0, 1) @ found.flatten(0, 1).T).double().numpy())
    forward, backward = weights / weights.sum(1, keepdims=True), weights / weights.sum(0, keepdims=True)

    def cosine(a, b):
        return (a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b)

    for (i, j), value in np.ndenumerate(similarity(tracks, found)):
        block, track, box = np.s_[5 * i : 5 * i + 5, 5 * j : 5 * j + 5], tracks[i].numpy(), found[j].numpy()
        assert value == pytest.approx(
            (cosine(forward[block] @ box, track) + cosine(backward[block].T @ track, box)) / 2, abs=1e-4
        )


@pytest.mark.parametrize(("motion", "expected"), [(False, [2, 1]), (True, [1, 2])])
def test_unitrack_follows_appearance_unless_the_motion_gate_forbids_it(params, motion, expected):
    looks = torch.eye(8).view(2, 4, 8)
    shown = iter([looks, looks.flip(0)])
    settings = read_settings(params, "unitrack").model_copy(update={"motion": motion})
    tracker = UniTrack(settings, lambda image, boxes: next(shown), 1)
    found = Detections(np.array([[0.0, 0, 50, 50], [400, 0, 450, 50]]), np.ones(2), np.zeros(2, int))
    assert [tracker.update(found, np.empty(0)).tolist() for _ in range(2)] == [[1, 2], expected]


def test_unitrack_expects_a_lost_box_where_its_velocity_takes_it(params):
    start, step = np.array([0.0, 0, 40, 20]), np.array([3.0, 1, 3, 1])
    tracker = UniTrack(read_settings(params, "unitrack"), lambda image, boxes: torch.eye(4)[None], 30)

    def identity_at(box):
        return tracker.update(Detections(box[None], np.ones(1), np.zeros(1, int)), np.empty(0)).item()

    assert {identity_at(start + count * step) for count in range(60)} == {1}
    for _ in range(20):
        tracker.update(NOTHING, None)
    assert identity_at(start + 80 * step) == 1


@pytest.mark.parametrize("name", ["ports", "bytetrack", "one_per_class"])
def test_further_columns_stay_with_their_boxes(name):
    table = box_table(T, HOOK).assign(tip_x=T, remark=[f"frame {number}" for number in range(40)])
    tracks = link(table, Workspace.open(None).tracker(name), {})
    pd.testing.assert_frame_equal(tracks[table.columns], table)
    assert not {"support", "slot", "piece", "chain", "sure"} & set(tracks)


def test_an_unknown_tracker_gets_a_suggestion(params):
    with pytest.raises(UserError, match=r"no tracker botsrot.*botsort"):
        read_settings(params, "botsrot")


PLUGINS = """
class Halves:
    def __init__(self, middle):
        self.middle = middle

    def link(self, boxes, recording):
        return (boxes["x1"] > self.middle).astype(int) * 7

class Short(Halves):
    def link(self, boxes, recording):
        return [1]
"""


@pytest.mark.parametrize(
    ("name", "middle", "fault"),
    [
        ("Halves", 400, None),
        ("Halves", 0, "one identity to two boxes of frame 0"),
        ("Short", 0, "one whole number for each of the 80 boxes"),
        ("Absent", 0, "cannot be loaded"),
    ],
)
def test_a_plugin_is_a_class_in_the_study(params, tmp_path, name, middle, fault):
    (tmp_path / "my_trackers.py").write_text(PLUGINS)
    entry = {"source": f"my_trackers:{name}", "options": {"middle": middle}}
    settings = read_settings(Params(tmp_path, {"tracker": {"mine": entry}}), "mine")
    table = box_table(T, HOOK, ("hook", 2, 700 + 0 * T, 100 + 0 * T))
    with pytest.raises(UserError, match=fault) if fault else nullcontext():
        tracks = link(table, make_tracker("mine", settings, params.read("run", RunParams), tmp_path), {})
        assert tracks["track"].tolist() == table["track"].tolist()
