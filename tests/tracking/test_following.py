"""The parts of following, each on motion whose true value is known. Points are complex numbers x + iy."""

import numpy as np
import pandas as pd
import pytest

from lapbench.core.opencv import cv2
from lapbench.motion.apm import measure
from lapbench.motion.scene import Scene
from lapbench.motion.settings import MotionParams
from lapbench.scene.camera import Cover, Similarity
from lapbench.scene.view import View
from lapbench.tracking.alignment import Patch, WorkingFrame, align, pick_patch
from lapbench.tracking.anchoring import fill_in
from lapbench.tracking.association import Tracklet, by_likeness
from lapbench.tracking.echoes import find_echoes, without_echoes
from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.joining import Step, joined
from lapbench.tracking.matching import solve
from lapbench.tracking.sightings import Sighting
from lapbench.tracking.tails import believed_tail
from tests.builders import box_table

LIT = np.full((240, 427), 255, np.uint8)
GRID = np.arange(427) + 1j * np.arange(240)[:, None]
STILL = Similarity(1 + 0j, 0j)


@pytest.fixture
def follow(params):
    return params.read("follow", FollowParams)


def bar(tip, direction=1):
    """The pixels within 10 of the line from the tip towards its port."""
    return Cover(tip, 10, direction).hides(GRID, 0)


def sighting(tip, direction=1 + 0j, pixels=None):
    return Sighting(GRID[bar(tip, direction) if pixels is None else pixels], tip, Cover(tip, 10, direction), None)


def picture(tip, haze=0):
    """A mottled grey bar over red tissue that stays still."""
    mottle = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(LIT.shape), (0, 0), 2)
    place = GRID - tip
    opacity = (10.5 - np.abs(place - place.real.clip(0))).clip(0, 1)[..., None]
    grey = 110 + 30 * np.sin(place.real / 4) * np.exp(-np.abs(place.real) / 40) + 2 * place.imag.clip(-12, 12)
    image = (1 - opacity) * (1 + mottle)[..., None] * (150, 60, 50) + opacity * grey[..., None]
    return WorkingFrame(cv2.convertScaleAbs(image + haze), LIT)


def test_the_small_solver_agrees_with_numpy():
    rng = np.random.default_rng(0)
    factor, vector = rng.normal(size=(9, 6)), rng.normal(size=6)
    assert solve(factor.T @ factor, vector.copy()) == pytest.approx(np.linalg.solve(factor.T @ factor, vector))


@pytest.mark.parametrize("haze", [0, 8])
@pytest.mark.parametrize("step", [0.3 - 0.2j, 7.4j, 21.5 + 3j, -18 - 6j])
def test_a_step_is_found_from_rest_though_the_mask_takes_in_tissue(follow, step, haze):
    tip = 200 + 120j
    patch = pick_patch(picture(tip), GRID[Cover(tip, 13, 1).hides(GRID, 0)], tip, follow.align)
    found = align(picture(tip), picture(tip + step, haze), patch, follow.align, STILL)
    assert abs(found.step - step) < 0.3


@pytest.mark.parametrize("tip", [1 + 1j, 425 + 238j, -30 + 100j])
@pytest.mark.parametrize("guess", [0j, 900 + 900j, -900 - 900j])
def test_points_at_and_beyond_the_pictures_edge_never_give_a_wild_step(follow, tip, guess):
    points = (tip + GRID[:20, :40] - (20 + 10j)).ravel()
    found = align(picture(tip), picture(tip), Patch(points, tip, guess), follow.align, STILL)
    assert found is None or abs(found.step) < 0.1


def test_the_way_between_two_sightings_is_the_same_backwards(follow):
    rng = np.random.default_rng(0)
    readings = [[Step(sign * (3 + complex(*rng.normal(size=2))), rng.random()) for _ in range(8)] for sign in (1, -1)]
    first, second = sighting(100 + 100j), sighting(126 + 101j)
    there = joined(first, readings[0], second, readings[1], 8, follow)
    back = joined(second, readings[1], first, readings[0], 8, follow)
    assert there == pytest.approx([-move for move in back[::-1]])


@pytest.mark.parametrize(("match", "expected"), [(1.0, 80), (0.3, 96)])
def test_only_doubtful_steps_give_way_to_the_sightings(follow, match, expected):
    forwards, backwards = [Step(10, match)] * 8, [Step(-10, match)] * 8
    moves = joined(sighting(100 + 100j), forwards, sighting(200 + 100j), backwards, 8, follow)
    assert sum(moves) == pytest.approx(expected, abs=1)


def test_steps_that_neither_way_reached_stay_unknown(follow):
    moves = joined(sighting(100 + 100j), [Step(2, 1)] * 2, sighting(112 + 100j), [Step(-2, 1)] * 3, 6, follow)
    assert moves == pytest.approx([2, 2, complex(np.nan, np.nan), 2, 2, 2], nan_ok=True)


def test_a_tip_that_is_lost_on_its_way_out_goes_on_to_the_rim():
    steps = [Step(20, 0.9)] * 3 + [Step(0, 1)] * 20
    assert believed_tail(sighting(300 + 100j), [steps], LIT, lead=2, leaving=6) == [20] * 6


def test_points_that_leave_with_the_tissue_are_not_an_instrument_on_its_way_out():
    steps = [Step(20, 0.9, of_tissue=20)] * 6
    assert believed_tail(sighting(300 + 100j), [steps], LIT, lead=2, leaving=6) == [20] * 2


def tracklet(number, tip, direction, steady):
    seen = sighting(tip, direction)
    return Tracklet(number, seen, 0, 0.0, None, Patch(seen.pixels[::20], tip), tip, steady)


def test_two_instruments_that_are_read_as_one_do_not_swap():
    left, right = tracklet(1, 200 + 120j, -1 + 0j, 9), tracklet(2, 210 + 120j, 1 + 0j, 9)
    as_one = sighting(5 + 120j, 1 + 0j)
    found = by_likeness([left, right], [as_one], 0.5, LIT.shape)
    assert found.continued == {0: right} and not found.doubled


@pytest.mark.parametrize(("steady", "misread"), [(9, {0}), (1, set())])
def test_a_mask_cannot_turn_a_well_known_instrument_round(steady, misread):
    known = tracklet(1, 200 + 120j, 1 + 0j, steady)
    turned = sighting(420 + 120j, -1 + 0j, bar(200 + 120j))
    assert by_likeness([known], [turned], 0.5, LIT.shape).misread == misread


def course(number, tips, shaft_deg, start=0):
    rows = pd.DataFrame({"tracklet": number, "number": start + np.arange(len(tips)), "anchor": tips})
    return rows[::10].assign(shaft_deg=shaft_deg), rows.assign(step=rows.pop("anchor").diff())


SWAY = 200 + 100j + 20 * np.exp(0.2j * np.arange(100))


@pytest.mark.parametrize(
    ("tips", "shaft_deg", "is_echo"),
    [
        (SWAY[20:60] + 25j, 15, True),
        (SWAY[20:60] + 150j, 15, False),
        (np.conj(SWAY[20:60]) + 225j, 15, False),
        (np.full(40, 190 + 100j), 180, False),
    ],
    ids=["the other jaw", "far away", "moving by itself", "resting tip to tip"],
)
def test_only_a_part_that_moves_with_an_instrument_is_its_echo(follow, tips, shaft_deg, is_echo):
    sightings, steps = map(pd.concat, zip(course(1, SWAY, 0), course(2, tips, shaft_deg, 20), strict=True))
    originals = find_echoes(sightings, steps, np.zeros(100, complex), follow.echo)
    assert originals == ({2: 1} if is_echo else {})
    steps = steps.reset_index(drop=True)
    merged = without_echoes(steps, originals, steps["step"].isna())
    assert len(merged) == (100 if is_echo else 140)
    assert merged.query("tracklet == 1")["step"][1:].to_numpy() == pytest.approx(np.diff(SWAY))


def test_two_instruments_that_rest_tip_to_tip_under_a_moving_camera_are_two(follow):
    sightings, steps = map(pd.concat, zip(course(1, SWAY, 0), course(2, SWAY - 10, 180), strict=True))
    assert find_echoes(sightings, steps, np.diff(SWAY, prepend=SWAY[0]), follow.echo) == {}


def test_the_tip_is_at_the_end_of_the_longer_masks(follow):
    frames = pd.DataFrame({"frame": np.arange(300), "time_s": np.arange(300) / 25})
    short_by = 40 * (np.arange(25) % 5 % 2 == 0)
    named = {"tracklet": 1, "track": 1, "tool": "grasper", "score": 1.0, "detected": True, "shaft_deg": 0.0}
    box = {"x1": 0.0, "y1": 0.0, "x2": 9.0, "y2": 9.0}
    sighted = pd.DataFrame({"frame": np.arange(0, 300, 12), "anchor": 200 + 100j + short_by, **named, **box})
    steps = frames[["frame"]].assign(tracklet=1, step=0j)
    tips = fill_in(sighted, steps, frames, follow.anchor_s, follow.coast_s)["tip"].to_numpy()
    assert np.median(np.abs(tips - (200 + 100j))) < 5


def test_a_tip_that_is_placed_anew_after_a_lost_frame_has_not_leapt_there(params):
    time_s = np.arange(100) / 25
    x = 300 + np.arange(100) + 120.0 * (time_s >= 2)
    tracks = box_table(time_s, ("hook", 1, x, 240 + 0 * x)).assign(tip_x=x, tip_y=240.0, step_x=1.0, step_y=0.0)
    tracks.loc[[0, 50], ["step_x", "step_y"]] = np.nan
    frames = tracks[["frame", "time_s"]].assign(sampled=True, status="inside", turn=1 + 0j, shift=0j)
    scene = Scene(View(427 + 240j, 700.0, circular=True), frames)
    corrected = measure(tracks.assign(detected=True), params.read("motion", MotionParams), scene).apms["corrected"]
    assert corrected["total_path"] == pytest.approx(99 / 700, rel=0.01)
