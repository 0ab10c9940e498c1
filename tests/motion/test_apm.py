import json

import numpy as np
import pytest
from scipy.signal import savgol_filter

from lapbench.data.boxes import present, write_boxes
from lapbench.motion.apm import measure as measure_case
from lapbench.motion.heatmap import heat_map
from lapbench.motion.settings import MotionParams
from lapbench.motion.trajectories import smooth
from tests.builders import box_table


@pytest.fixture
def measure(params):
    return lambda table: measure_case(table, params.read("motion", MotionParams)).apms


@pytest.mark.parametrize("fps", [1, 25, 29.97])
def test_a_straight_line(measure, fps):
    t = np.arange(round(60 * fps)) / fps
    pixel = measure(box_table(t.round(3), ("hook", 1, 100 + 3 * t, 100 + 4 * t)))["pixel"]
    assert (pixel["velocity"], pixel["total_path"]) == pytest.approx((5, 5 * t[-1]), rel=1e-4)
    assert (pixel["acceleration"], pixel["jerk"]) == pytest.approx((0, 0), abs=1e-6)
    assert pixel["working_area"] == pytest.approx(12 * (0.95 * t[-1]) ** 2)


@pytest.mark.parametrize("steps", [[0.04], [0.02], [0.04, 0.08, 0.04, 0.12]])
def test_a_circle_at_even_and_uneven_rates(measure, steps):
    t, radius, omega = np.cumsum(np.resize(steps, round(60 / np.mean(steps)))), 100, 2 * np.pi / 6
    pixel = measure(box_table(t, ("hook", 1, 400 + radius * np.cos(omega * t), 240 + radius * np.sin(omega * t))))[
        "pixel"
    ]
    expected = {
        "path_length": 60 * radius * omega,
        "velocity": radius * omega,
        "acceleration": radius * omega**2,
        "jerk": radius * omega**3,
        "working_area": (2 * radius * np.cos(0.025 * np.pi)) ** 2,
    }
    assert {name: pixel[name] for name in expected} == pytest.approx(expected, rel=0.012)


@pytest.mark.parametrize("count", [4, 5, 50])
def test_a_cubic_has_its_exact_jerk(measure, count):
    t = np.arange(count) / 5
    assert measure(box_table(t, ("hook", 1, 100 + t**3 / 2, 100 + 0 * t)))["pixel"]["jerk"] == pytest.approx(3)


def test_tools_are_weighted_by_their_time_in_view(cli, tmp_path):
    t = np.arange(3000) / 25
    grasper = np.where(t < 60, 100 + 120 * t / t[1499], np.nan)
    table = box_table(t, ("hook", 1, 100 + 600 * t / t[-1], 100 + 0 * t), ("grasper", 2, grasper, 300 + 0 * t))
    write_boxes(tmp_path / "t.csv", table)
    case = json.loads(cli("apm", "t.csv", "--json")[1])["a"]
    assert case["pixel"]["path_length"] == pytest.approx(220, rel=1e-3)
    assert case["tools"]["grasper"]["time_in_view_s"] == pytest.approx(60)
    assert case["corrected"] is None and case["corrected_reason"]


@pytest.mark.parametrize("keep_empty_rows", [True, False])
def test_nothing_is_differentiated_across_a_gap_or_between_instruments(measure, keep_empty_rows):
    t = np.arange(300) / 25
    jumper = np.select([t < 4, t > 6], [100.0, 700.0], np.nan)
    paths = [("hook", 1, jumper), ("grasper", 2, np.where(t < 2, 50, np.nan)), ("grasper", 3, jumper + 90)]
    table = box_table(t, *((*path, 100 + 0 * t) for path in paths))
    pixel = measure(table if keep_empty_rows else present(table))["pixel"]
    assert [pixel[name] for name in ("path_length", "velocity", "jerk")] == pytest.approx([0, 0, 0], abs=1e-5)


def test_what_too_few_frames_cannot_show_is_none(measure):
    t = np.arange(2.0)
    pixel = measure(box_table(t, ("hook", 1, 100 + 7 * t, 100 + 0 * t)))["pixel"]
    assert (pixel["velocity"], pixel["acceleration"], pixel["jerk"]) == (pytest.approx(7), None, None)
    assert measure(box_table(t, ("hook", 1, np.nan * t, t)))["pixel"]["path_length"] is None


def test_time_between_runs_of_stills_is_not_video(measure):
    t = np.concatenate([np.arange(30), 600 + np.arange(30)]).astype(float)
    case = measure(box_table(t, ("hook", 1, 100 + t % 600, 100 + 0 * t)).assign(run=t > 300))
    assert (case["duration_s"], case["pixel"]["path_length"]) == pytest.approx((60, 58))


def test_heat_map_is_the_share_of_frames_covered():
    cells = heat_map(box_table(np.arange(4.0), ("hook", 1, np.array([100, 100, 100, np.nan]), np.full(4, 400))))
    assert (cells.shape, cells[30, 7], cells[7, 30]) == ((36, 64), 0.75, 0)


def test_smoothing_is_scipys(params):
    position = np.random.default_rng(0).normal(size=(40, 2)).cumsum(0)
    ours = smooth(np.arange(40) / 25, position, params.read("motion", MotionParams))
    theirs = [savgol_filter(position, 13, 3, rank, 0.04, axis=0) for rank in range(4)]
    np.testing.assert_allclose(ours.position, theirs[0])
    np.testing.assert_allclose(ours.rates, np.linalg.norm(theirs[1:], axis=2))


@pytest.mark.parametrize("count", [2, 3, 4, 5, 12, 13])
def test_a_short_stretch_is_one_polynomial(params, count):
    time_s = 100 + np.arange(count) / 25
    position = np.random.default_rng(count).normal(300, 20, (count, 2))
    ours = smooth(time_s, position, params.read("motion", MotionParams))
    order = min(3, count - 1)
    fits = [np.polynomial.Polynomial.fit(time_s, axis, order) for axis in position.T]
    theirs = [np.stack([fit.deriv(rank)(time_s) for fit in fits], 1) for rank in range(order + 1)]
    assert ours.position == pytest.approx(theirs[0])
    for rate, expected in zip(ours.rates, theirs[1:], strict=True):
        assert rate == pytest.approx(np.linalg.norm(expected, axis=1))
