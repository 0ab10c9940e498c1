"""The port-aware tracker on tables that have `tracklet` and `shaft_deg`."""

import numpy as np
import pandas as pd
import pytest

from lapbench.data.boxes import looked_at, present
from lapbench.study.workspace import Workspace
from lapbench.tracking.linking import link
from lapbench.tracking.pieces import MOST_HANDOVER
from tests.builders import box_table

T = np.arange(300) / 2.5
LEFT, RIGHT, TOP, LOWER_LEFT = (-500, 100), (1400, 300), (430, -800), (-400, 800)


def tracklet(number, tool, port, start_s, end_s, score=0.9):
    """It rests near the middle, so only its shaft tells where it came from."""
    x, y = np.random.default_rng(number).uniform((330, 170), (520, 310))
    rows = box_table(T, (tool, 1, x + 0 * T, y + 0 * T)).drop(columns="track")[(start_s <= T) & (end_s > T)]
    shaft_deg = np.degrees(np.arctan2(port[1] - y, port[0] - x)) % 360 if port else np.nan
    return rows.assign(tracklet=number, shaft_deg=shaft_deg, score=score)


def kept_boxes(*tracklets):
    table = looked_at(box_table(T, ("hook", 1, T, T))).merge(pd.concat(tracklets), how="left")
    return present(link(table, Workspace.open(None).tracker("ports"), {}))


def linked(*tracklets):
    """The tool and the three identities of each tracklet that is kept."""
    boxes = kept_boxes(*tracklets)
    by_tracklet = boxes.groupby("tracklet")[["tool", "track", "track_in_body", "track_in_view"]]
    assert (by_tracklet.nunique() == 1).all(axis=None) and not boxes.duplicated(["frame", "track"]).any()
    return by_tracklet.first()


@pytest.mark.parametrize("ports", [(LEFT, RIGHT), (LEFT, LOWER_LEFT)])
def test_graspers_that_leave_and_return_are_known_by_their_ports(ports, capsys):
    spans = [(0, 0, 20), (1, 5, 25), (1, 40, 50), (0, 52, 60), (1, 62, 90), (0, 80, 110)]
    tracks = linked(*(tracklet(n, "grasper", ports[side], *span) for n, (side, *span) in enumerate(spans)))
    assert tracks["track"].tolist() == [1 + side for side, *_ in spans]
    assert "no pixels" not in capsys.readouterr().err


def test_graspers_that_take_turns_through_two_ports_are_two():
    tracks = linked(*(tracklet(n, "grasper", [LEFT, RIGHT][n % 2], 20 * n, 20 * n + 15) for n in range(4)))
    assert tracks["track"].tolist() == [1, 2, 1, 2]


def test_a_tracklet_votes_as_one_and_bridges_its_gaps():
    rows = tracklet(1, "hook", RIGHT, 0, 40)
    rows["tool"] = np.repeat(["hook", "scissors", "unknown", "hook"], [15, 20, 50, 15])
    assert linked(rows.drop(rows.index[40:60]))["tool"].tolist() == ["hook"]


def test_tracklets_that_overlap_in_time_are_different_instruments():
    bridged = tracklet(1, "hook", RIGHT, 0, 60).query("time_s < 20 or time_s > 30")
    tracks = linked(bridged, tracklet(2, "hook", RIGHT, 22, 28))
    assert tracks["tool"].tolist() == ["hook", "unknown"] and tracks["track"].nunique() == 2


def test_a_tracklet_that_takes_over_from_another_keeps_the_name_though_they_overlap_briefly():
    tracks = linked(tracklet(1, "hook", RIGHT, 0, 60), tracklet(2, "hook", RIGHT, 59.3, 80))
    assert tracks["tool"].tolist() == ["hook", "hook"] and tracks["track"].nunique() == 1


def test_an_unnamed_instrument_joins_the_tool_of_its_port_that_was_seen_nearest_in_time():
    tracks = linked(
        tracklet(1, "hook", RIGHT, 0, 20),
        tracklet(2, "unknown", RIGHT, 22, 30, score=0),
        tracklet(3, "unknown", RIGHT, 70, 78, score=np.nan),
        tracklet(4, "clipper", RIGHT, 80, 100),
        tracklet(5, "unknown", TOP, 35, 45, score=0),
        tracklet(6, "unknown", TOP, 55, 60, score=0),
        tracklet(7, "unknown", None, 105, 110, score=0),
        tracklet(8, "unknown", RIGHT, 85, 90, score=0),
    )
    assert tracks["tool"].tolist() == ["hook", "hook", "clipper", "clipper", *["unknown"] * 4]
    assert pd.factorize(tracks["track"])[0].tolist() == [0, 0, 1, 1, 2, 2, 3, 4]


def test_only_a_named_tracklet_is_dropped_for_its_score():
    assert linked(tracklet(1, "hook", None, 0, 9, 0.1), tracklet(2, "unknown", TOP, 0, 0.1, 0)).index.tolist() == [2]


def test_a_brief_third_grasper_takes_no_identity_from_the_two():
    pair = [tracklet(1, "grasper", LEFT, 0, 100), tracklet(2, "grasper", RIGHT, 0, 100)]
    tracks = linked(*pair, tracklet(3, "grasper", None, 50, 51))
    assert tracks["track"].to_dict() == {1: 1, 2: 2}


@pytest.mark.parametrize("seed", range(6))
def test_any_jumble_of_tracklets_gets_consistent_identities(seed):
    rng = np.random.default_rng(seed)
    tracklets = []
    for number in range(rng.integers(1, 25)):
        start_s = rng.uniform(0, 40)
        tool = rng.choice(["grasper", "grasper", "hook", "unknown"])
        port = [LEFT, RIGHT, TOP, None][rng.integers(4)]
        rows = tracklet(number, tool, port, start_s, start_s + 0.4 + rng.exponential(6), rng.uniform(0.2, 1))
        tracklets.append(rows.sample(frac=0.7, random_state=seed))
    tracks = linked(*tracklets)
    assert {rows["tracklet"].iloc[0] for rows in tracklets if rows["tool"].iloc[0] == "unknown"} <= set(tracks.index)
    kept = kept_boxes(*tracklets).groupby("tracklet")["time_s"]
    assert (pd.concat(tracklets).groupby("tracklet").size() - kept.size()).max() <= MOST_HANDOVER
    spans = kept.agg(["min", "max"]).join(tracks, how="inner")
    spans = spans.sort_values("min")
    assert not (spans["min"] <= spans.groupby("track")["max"].shift()).any()

    boxes_alone = pd.concat(tracklets).drop(columns=["tracklet", "shaft_deg"])
    boxes = present(link(boxes_alone, Workspace.open(None).tracker("ports"), {}))
    assert not boxes.duplicated(["frame", "track"]).any()
