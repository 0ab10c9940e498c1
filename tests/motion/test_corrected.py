"""The corrected APMs of boxes, on a picture that is moved behind a fixed circle by a known camera.

No instrument is drawn, so the pixels in a box say nothing of it, and its centre must serve.
"""

import numpy as np
import pandas as pd
import pytest

from lapbench.analysis.instruments import FollowSettings, follow_table
from lapbench.core.errors import UserError
from lapbench.core.opencv import cv2
from lapbench.motion.apm import measure
from lapbench.motion.scene import Scene
from lapbench.motion.settings import MotionParams
from lapbench.motion.smoothness import log_dimensionless_jerk, sparc
from lapbench.phantom.curves import ease
from lapbench.video.recordings import Recording
from tests.builders import box_table, write_video

# The scene is in units of the frame's height, about its centre.
DIAMETER = 1.1
T = np.arange(150) / 25


@pytest.fixture(scope="module")
def tissue():
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((480, 854)), (0, 0), 3)
    return cv2.convertScaleAbs((1 + 1.5 * noise)[..., None] * (170, 70, 60))


def hand_held(t):
    """Tissue at z shows at turn·z + shift."""
    return np.exp(0.08 * np.sin(1.3 * t) + 0.1j * np.sin(0.9 * t)), 0.1 * np.sin(1.6 * t) + 0.06j * np.sin(2.1 * t)


def still(t):
    return np.ones(len(t), complex), np.zeros(len(t), complex)


def circling(t):
    return 0.15 * np.exp(1.5j * t)


@pytest.fixture
def film(tmp_path, params):
    def run(picture, tip, camera, t=T, height=240, rate=25, spoil=None, size=0.2, edit=None, **options):
        width, (turns, shifts) = 2 * round(height * 8 / 9), camera(t)
        centre, own = complex(width, height) / 2, complex(*picture.shape[1::-1]) / 2
        mask = cv2.circle(
            np.zeros((height, width), np.uint8), (width // 2, height // 2), round(DIAMETER * height / 2), 1, -1
        )
        images = []
        for turn, shift in zip(turns * height / picture.shape[0], shifts, strict=True):
            offset = centre + shift * height - turn * own
            matrix = np.array([[turn.real, -turn.imag, offset.real], [turn.imag, turn.real, offset.imag]])
            images.append(cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REFLECT))
            images[-1] = cv2.bitwise_and(images[-1], images[-1], mask=mask)
        if spoil:
            spoil(images)
        seen = centre + height * (turns * tip + shifts)
        paths = [("hook", track, path.real, path.imag) for track, path in enumerate(np.atleast_2d(seen), 1)]
        table = box_table(t, *paths, size=size * height).assign(width=width, height=height)
        recording = Recording(write_video(tmp_path / "a.mp4", t, images, rate=rate))
        followed = follow_table(edit(table) if edit else table, recording, FollowSettings.read(params))
        followed.scene.save(tmp_path / "scene.parquet")
        scene = Scene.load(tmp_path / "scene.parquet")
        return measure(followed.tracks, params.read("motion", MotionParams), scene, **options).apms

    return run


def test_smoothness_has_its_published_values():
    speed = np.exp(-5 * np.arange(-1, 1, 0.01) ** 2)
    assert sparc(speed, 0.01) == pytest.approx(-1.41403, abs=1e-5)
    assert log_dimensionless_jerk(speed, 0.01) == pytest.approx(-5.81636, abs=1e-5)


@pytest.mark.parametrize(("name", "tip"), [("v03_055300", -0.45 - 0.02j), ("v01_028000", 0.3 + 0.15j)])
def test_on_a_real_frame_the_cameras_path_goes_and_the_tools_stays(real_data, film, name, tip):
    picture = cv2.imread(str(real_data / f"m2cai16-tool-locations/JPEGImages/{name}.jpg"), cv2.IMREAD_COLOR_RGB)
    picture = picture[:, round(0.17 * picture.shape[1]) : round(0.83 * picture.shape[1])]
    resting = film(picture, tip, hand_held, size=0.3)
    assert resting["corrected"]["total_path"] < 0.1 * resting["pixel"]["total_path"] / (DIAMETER * 240)
    assert film(picture, circling(T), still)["corrected"]["velocity"] == pytest.approx(0.225 / DIAMETER, rel=0.03)


@pytest.mark.parametrize(
    ("height", "rate", "steps"),
    [(480, 25, [1]), (1080, 25, [1]), (240, 30, [1]), (240, 50, [1]), (240, 50, [1, 2, 1, 4])],
)
def test_one_motion_has_one_length_at_any_size_and_rate(tissue, film, height, rate, steps):
    t = np.cumsum([0, *np.resize(steps, round(3 * rate / np.mean(steps)))]) / rate
    apms = film(tissue, circling(t), hand_held, t, height, rate)
    speed = 0.225 / DIAMETER * np.abs(hand_held(t)[0]).mean()
    assert (apms["corrected"]["velocity"], apms["corrected"]["path_length"]) == pytest.approx(
        (speed, 60 * speed), rel=0.015
    )
    assert apms["view"]["diameter_px"] == pytest.approx(DIAMETER * height, rel=0.01)


def test_jitter_is_idle_and_a_return_on_the_other_side_is_no_path(tissue, film):
    jitter = np.random.default_rng(0).normal(0, 0.006, (len(T), 2)) @ [1, 1j]
    apms = film(tissue, np.select([T < 2.5, T > 3.5], [-0.35, 0.35], np.nan) + jitter, still)
    assert (apms["corrected"]["idle_share"], apms["corrected"]["movements"]) == (1, 0)
    assert apms["corrected"]["total_path"] < 0.02 * apms["pixel"]["total_path"] / (DIAMETER * 240) + 0.005


def test_two_straight_reaches(tissue, film):
    def reach(start_s):
        x = np.clip((T - start_s) / 1.5, 0, 1)
        return x**3 * (10 - 15 * x + 6 * x**2)

    corrected = film(tissue, -0.2 + 0.4 * reach(0.5) + 0.3j * reach(3.5), still)["corrected"]
    assert (corrected["movements"], corrected["economy"]) == (2, pytest.approx(1, abs=0.01))
    assert corrected["total_path"] == pytest.approx(0.7 / DIAMETER, rel=0.02)
    assert corrected["sparc"] == pytest.approx(-1.4, abs=0.1)


def test_time_outside_the_body_or_without_texture_is_left_out_and_counted(tissue, film):
    def spoil(images):
        for at in range(25, 50):
            images[at], images[at + 50] = (
                images[at][..., ::-1],
                np.where(images[at] > 0, (170, 70, 60), 0).astype(np.uint8),
            )

    apms = film(tissue, circling(T), still, spoil=spoil)
    coverage = apms["coverage"]
    assert (coverage["outside_s"], apms["duration_s"]) == pytest.approx((1, 5), abs=0.2)
    assert coverage["camera_unknown_s"] == pytest.approx(1, abs=0.1)
    assert coverage["measured_share"] == pytest.approx(4 / 5, abs=0.04)
    assert apms["corrected"]["path_length"] == pytest.approx(60 * 0.225 / DIAMETER, rel=0.03)


def test_a_takeover_does_not_count(tissue, film):
    apms = film(tissue, circling(np.minimum(T, 3)), hand_held, left_out_s=[(0, 3.5)])
    assert apms["duration_s"] == pytest.approx(2.5, abs=0.05) and apms["corrected"]["idle_share"] == 1


def test_what_one_frame_a_second_cannot_show_is_withheld(tissue, film):
    t = np.arange(20.0)
    corrected = film(tissue, circling(t / 5), still, t, rate=1)["corrected"]
    assert corrected["velocity"] == pytest.approx(0.045 / DIAMETER, rel=0.05)
    assert corrected["sparc"] is corrected["jerk"] is corrected["path_length_mm"] is None
    assert "10 frames a second" in corrected["withheld"]["sparc"] and "shaft" in corrected["withheld"]["path_length_mm"]


def test_a_slow_drift_does_not_grow_the_working_area(tissue, film):
    t = np.arange(1500.0)
    drifting = film(tissue, circling(t / 2) - 0.002 * t, lambda t: (still(t)[0], 0.002 * t + 0j), t, 120, 1)
    assert drifting["corrected"]["working_area"] == pytest.approx((0.3 / DIAMETER) ** 2, rel=0.15)


def test_a_flick_is_path(tissue, film):
    flick = film(tissue, ease((T - 3) / 0.24) * 0.3, still)
    assert flick["corrected"]["total_path"] == pytest.approx(0.3 / DIAMETER, rel=0.1)


@pytest.mark.parametrize(("hertz", "rate"), [(1, 10), (2, 10), (4, 25), (5, 30)])
def test_a_quick_stroke_keeps_its_speed(tissue, film, hertz, rate):
    t = np.arange(4 * rate) / rate
    corrected = film(tissue, 0.05 * np.sin(2 * np.pi * hertz * t), still, t, rate=rate, size=0.125)["corrected"]
    assert corrected["velocity"] == pytest.approx(4 * 0.05 * hertz / DIAMETER, rel=0.06)


def test_rhythmic_work_is_not_taken_for_breathing_under_a_camera_that_follows_it(tissue, film):
    t = np.arange(280) / 10
    tip = 0.15 * np.sin(2 * np.pi * 0.25 * t) + 0j
    for camera in (still, lambda t: (still(t)[0], -tip)):
        corrected = film(tissue, tip, camera, t, rate=10)["corrected"]
        assert corrected["path_length"] == pytest.approx(60 * 0.15 / DIAMETER, rel=0.03)


def test_lost_boxes_do_not_shorten_the_path(tissue, film):
    t = np.arange(120) / 10
    true = 60 * 0.225 / DIAMETER
    singly = film(
        tissue, np.where(np.random.default_rng(0).random(120) < 1 / 3, np.nan, circling(t)), still, t, rate=10
    )
    assert singly["corrected"]["path_length"] == pytest.approx(true, rel=0.03)
    bursts = film(tissue, np.where(t // 1 % 3 == 1, np.nan, circling(t)), still, t, rate=10)
    assert bursts["coverage"]["measured_share"] == pytest.approx(1 - 4.4 / 11.9, abs=0.01)
    assert bursts["corrected"]["velocity"] == pytest.approx(true / 60, rel=0.03)
    assert bursts["corrected"]["path_length"] is None and "63%" in bursts["corrected"]["withheld"]["path_length"]


def test_a_track_whose_rows_are_deleted_counts_as_one_whose_rows_are_blank(tissue, film):
    tip = np.where((T < 2) | (T > 4), 0.45 + 0.02 * np.exp(3j * T) - 0.35j, np.nan)
    blank = film(tissue, tip, still)
    deleted = film(tissue, tip, still, edit=lambda table: table.dropna(subset="x1"))
    assert deleted["corrected"]["path_length"] == pytest.approx(blank["corrected"]["path_length"])
    assert deleted["duration_s"] == pytest.approx(6)


def test_a_frozen_picture_is_not_a_resting_hand(tissue, film):
    apms = film(tissue, circling(np.minimum(T, 3)), lambda t: hand_held(np.minimum(t, 3)))
    assert apms["coverage"]["left_out_s"] == pytest.approx({"frozen": 3}, abs=0.3)
    assert apms["corrected"]["velocity"] == pytest.approx(0.225 / DIAMETER, rel=0.1)


def test_two_views_side_by_side_are_refused(tissue, film):
    def twice(images):
        images[:] = [np.hstack([image[:, 100:313]] * 2) for image in images]

    with pytest.raises(UserError, match="holds two views"):
        film(tissue, circling(T), hand_held, spoil=twice)


@pytest.mark.parametrize("sign", [1, -1])
def test_bimanual_is_the_correlation_of_the_two_speeds(tissue, film, sign):
    """Each tip circles, with its speed in step with the other's, or against it."""
    t = np.arange(130) / 10
    tips = [centre + 0.1 * np.exp(1j * (t + 0.5 * each * np.sin(t))) for centre, each in ((-0.25, 1), (0.25, sign))]
    assert film(tissue, np.array(tips), still, t, rate=10)["corrected"]["bimanual"] == pytest.approx(sign, abs=0.02)


def test_each_phase_has_its_own_figures(tissue, film):
    tip = circling(np.where(T < 2, T, 2 + 2 * (T - 2)))
    phases = film(tissue, tip, still, phases=pd.Series({0: "slow", 50: "quick"}))["phases"]
    for name, lasts_s, speed in (("slow", 2, 0.225), ("quick", 4, 0.45)):
        assert phases[name]["duration_s"] == pytest.approx(lasts_s)
        assert phases[name]["corrected"]["path_length"] == pytest.approx(60 * speed / DIAMETER, rel=0.03)
        assert phases[name]["pixel"]["velocity"] == pytest.approx(240 * speed, rel=0.03)
