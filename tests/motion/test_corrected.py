"""The corrected APMs, on a picture that is moved behind a fixed circle by a known camera."""

import numpy as np
import pytest

from lapbench.core.opencv import cv2
from lapbench.motion.apm import measure
from lapbench.motion.settings import MotionParams
from lapbench.motion.smoothness import log_dimensionless_jerk, sparc
from lapbench.scene.glances import SLOT_S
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
    def run(picture, tip, camera, t=T, height=240, rate=25, spoil=None, size=0.2, **options):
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
        table = box_table(t, ("hook", 1, seen.real, seen.imag), size=size * height).assign(width=width, height=height)
        recording = Recording(write_video(tmp_path / "a.mp4", t, images, rate=rate))
        return measure(table, params.read("motion", MotionParams), recording, **options).apms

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
    # The camera is followed from one glance to the next, so up to one of those steps is lost at each end.
    assert 1 <= apms["coverage"].pop("camera_unknown_s") <= 1 + 2 * SLOT_S
    assert apms["coverage"] == pytest.approx({"outside_s": 1, "measured_share": 0.77}, abs=0.08)
    assert apms["corrected"]["path_length"] == pytest.approx(60 * 0.225 / DIAMETER, rel=0.03)


def test_a_takeover_does_not_count(tissue, film):
    apms = film(tissue, circling(np.minimum(T, 3)), still, left_out_s=[(0, 3.5)])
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


def test_a_boxs_leap_is_no_path_but_a_flick_is(tissue, film):
    leap, flick = (film(tissue, np.clip((T - 3) / lasts_s, 0, 1) * 0.3, still) for lasts_s in (0.04, 0.16))
    assert leap["corrected"]["total_path"] < 0.01 and flick["corrected"]["total_path"] > 0.3 / DIAMETER
