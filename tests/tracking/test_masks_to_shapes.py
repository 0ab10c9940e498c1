"""Instruments from masks that a pinhole camera would give of cylinders."""

import numpy as np
import pytest

from lapbench.core.opencv import cv2
from lapbench.tracking.follow_settings import ShaftParams
from lapbench.tracking.shafts import find_shapes

FOCAL_PX = 260
CENTRE = 213 + 120j
POINTS = np.arange(427) + 1j * np.arange(240)[:, None]
LIT = cv2.circle(np.zeros((240, 427), np.uint8), (213, 120), 185, 255, -1)
LIT[:3] = LIT[-3:] = 0


def shaft(tip_mm, port_mm):
    """The signed distance in pixels to the outline of a 5 mm bar, whose last 8 mm narrow to a point."""
    along = np.linspace(0, 1, 300)[:, None]
    spine = (1 - along) * tip_mm + along * port_mm
    radii_mm = np.minimum(2.5, 0.6 + along[:, 0] * np.linalg.norm(np.subtract(port_mm, tip_mm)) / 4)
    centres = CENTRE + FOCAL_PX * (spine @ [1, 1j, 0]) / spine[:, 2]
    radii = FOCAL_PX * radii_mm / spine[:, 2]
    return np.max([radius - np.abs(POINTS - centre) for centre, radius in zip(centres, radii, strict=True)], axis=0)


def in_picture(point_mm):
    return CENTRE + FOCAL_PX * complex(*point_mm[:2]) / point_mm[2]


@pytest.fixture
def shapes(params):
    def find(*bars):
        logits = np.max([shaft(*bar) for bar in bars], axis=0).astype(np.float32)
        inner = cv2.erode(LIT, np.ones((15, 15), np.uint8))
        return find_shapes(logits, LIT, inner, params.read("follow.shaft", ShaftParams))

    return find


@pytest.mark.parametrize("depth_mm", [50, 70, 100])
@pytest.mark.parametrize("port_mm", [(100, -15, 36), (-85, 65, 36)])
def test_the_tip_the_axis_and_the_width_at_the_tip(shapes, depth_mm, port_mm):
    tip_mm = (-0.05 * port_mm[0], 2, depth_mm)
    (shape,) = shapes((tip_mm, port_mm))
    assert abs(shape.tip - in_picture(tip_mm)) < 5
    assert abs(np.angle(shape.direction / (in_picture(port_mm) - in_picture(tip_mm)), deg=True)) < 3
    assert shape.shaft_px == pytest.approx(5 * FOCAL_PX / depth_mm, rel=0.08)


@pytest.mark.parametrize(
    "bars",
    [
        [((15, 12, 70), (-90, -50, 36)), ((15, -12, 70), (-90, 50, 36))],
        [((0, 0, 70), (-100, 0, 36)), ((-0.5, 0, 70), (100, 3, 36))],
        [((0, 0, 70), (-100, 20, 36)), ((-0.5, 0, 70), (70, 70, 36))],
    ],
    ids=["crossing", "tip to tip", "touching"],
)
def test_one_region_of_two_instruments_is_parted(shapes, bars):
    found = shapes(*bars)
    assert len(found) == 2
    for tip_mm, port_mm in bars:
        heading = in_picture(port_mm) - in_picture(tip_mm)
        shape = min(found, key=lambda shape: abs(np.angle(shape.direction / heading)))
        assert abs(shape.tip - in_picture(tip_mm)) < 15


def test_a_bar_across_the_whole_view_is_one_instrument(shapes):
    assert len(shapes(((80, 5, 70), (-100, 0, 36)))) == 1


@pytest.mark.parametrize("side", [1, -1])
def test_a_bar_that_lies_along_the_rim_has_its_tip_at_the_inner_end(shapes, side):
    tip_mm = (0, 31, 70)
    (shape,) = shapes((tip_mm, (side * 80, 17, 40)))
    assert abs(shape.tip - in_picture(tip_mm)) < 15 and side * shape.direction.real > 0.9


def test_a_bar_that_a_glint_cuts_in_two_keeps_its_tip(params):
    tip_mm = (0, 0, 70)
    logits = shaft(tip_mm, (100, 0, 36)).astype(np.float32)
    logits[:, 250:256] = -1
    inner = cv2.erode(LIT, np.ones((15, 15), np.uint8))
    (shape,) = find_shapes(logits, LIT, inner, params.read("follow.shaft", ShaftParams))
    assert abs(shape.tip - in_picture(tip_mm)) < 5
