from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lapbench
from lapbench.core.opencv import cv2
from lapbench.scene.status import Look, Status, StatusParams, frozen_spells, look_at, settle
from lapbench.scene.stereo import holds_two_views
from lapbench.scene.view import shrink

RADII = np.hypot(*np.mgrid[-120:120, -213:214])[..., None]
TEXTURE = 1 + 1.5 * cv2.GaussianBlur(np.random.default_rng(0).standard_normal((240, 427)), (0, 0), 3)[..., None]
TISSUE = TEXTURE * (170, 70, 60)


@pytest.fixture(scope="module")
def settings(params):
    return params.read("status", StatusParams)


@pytest.mark.parametrize(
    ("picture", "status"),
    [
        (TISSUE, Status.INSIDE),
        (np.where(np.arange(427)[:, None] < 330, TEXTURE * (120, 120, 118), TISSUE), Status.INSIDE),  # Mostly a bag.
        (TEXTURE * (70, 130, 160), Status.OUTSIDE),
        (np.where(RADII < 60, TISSUE / 2, (170, 170, 180)), Status.TROCAR),
        (0 * TISSUE, Status.NO_SIGNAL),
        (0 * TISSUE + (0, 0, 200), Status.NO_SIGNAL),
    ],
)
def test_what_one_picture_shows(settings, picture, status):
    assert look_at(cv2.convertScaleAbs(picture * (RADII < 180)), settings).status == status


def test_in_a_box_trainer_colour_leaves_nothing_out(settings):
    drapes = Look(Status.OUTSIDE, 0.0)
    blank = Look(Status.NO_SIGNAL, 0.0)
    times_s = np.arange(10.0)
    assert list(settle(times_s, [drapes] * 9 + [blank], settings)) == ["inside"] * 9 + ["no_signal"]
    in_a_body = [drapes] * 5 + [Look(Status.INSIDE, 0.9)] * 5
    assert list(settle(times_s, in_a_body, settings)) == ["outside"] * 5 + ["inside"] * 5


def test_a_glimpse_between_two_spells_in_the_trocar_is_not_measured(settings):
    trocar = Look(Status.TROCAR, 0.1)
    inside = replace(trocar, status=Status.INSIDE)
    looks = [trocar] * 3 + [inside] * 2 + [trocar] * 3 + [inside] * 8
    assert list(settle(np.arange(16.0), looks, settings)) == ["trocar"] * 8 + ["inside"] * 8


def test_a_frozen_spell_outlasts_a_key_frame_and_repeated_frames_are_not_one(settings):
    changes = np.r_[np.tile([9.0, 0], 20), np.zeros(20), 3, np.zeros(19), np.full(10, 9.0)]
    assert frozen_spells(np.arange(90) / 25, changes, settings) == [slice(39, 80)]


def test_real_frames_in_the_body_are_not_taken_for_outside(real_data, settings):
    """v05 is the palest operation, with many frames that a bag fills."""
    for path in sorted(real_data.glob("m2cai16-tool-locations/JPEGImages/v05_*"))[::2]:
        assert look_at(np.array(Image.open(path)), settings).status == Status.INSIDE, path


@pytest.mark.parametrize(
    ("clip", "status", "least", "most"),
    [("VID05_1858", "trocar", 0.9, 1), ("VID15_1911", "no_signal", 0.1, 0.2), ("VID26_213", "inside", 1, 1)],
)
def test_real_clips(real_data, settings, clip, status, least, most):
    frames = lapbench.read_frames(real_data / f"cholec80/clips/{clip}.mp4", 5)
    looks = [look_at(frame.resized((427, 240)), settings) for frame in frames]
    assert least <= np.mean(settle(np.arange(len(looks)) / 5, looks, settings) == status) <= most


def test_two_views_with_a_disparity_are_told_from_one(real_data):
    for frame in lapbench.read_frames(real_data / "clip/cholecystectomy.mp4", 1):
        image = frame.image
        assert not holds_two_views(shrink(image)[0])
        assert holds_two_views(shrink(np.hstack([image, np.roll(image, 20, 1)]))[0])
        assert holds_two_views(shrink(np.vstack([image[::2], image[1::2]]))[0])
