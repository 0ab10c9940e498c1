"""Real instruments and real tissue, cut out of stills by their masks. Points are complex numbers x + iy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.scene.view import WORKING_HEIGHT, lit_mask, outline, shrink
from lapbench.tracking.follow_settings import ShaftParams
from lapbench.tracking.sampling import sample
from lapbench.tracking.shafts import Shape, find_shapes

# A cut-out's canvas, on which the tip lies at TIP and the shaft runs to the right, SHAFT_PX wide at the tip.
CANVAS = (1300, 320)
TIP = 24 + 160j
SHAFT_PX = 48.0
# The last so many pixels of a real shaft are repeated to lengthen it.
REPEATED_PX = 24
TISSUE_SIZE = (1000, 640)


@dataclass(frozen=True)
class Cutout:
    """One instrument on its canvas."""

    pixels: np.ndarray
    """(height, width, 4) uint8: RGB times opacity, and opacity."""
    from_left: bool
    """Whether it came in from the left of its still, as graspers mostly do."""


def _cutout(image: np.ndarray, region: np.ndarray, lit: np.ndarray, shape: Shape, scale: float) -> Cutout | None:
    """Its shaft is carried on beyond the still's edge, and goes on widening as it did."""
    x, y = np.meshgrid(np.arange(CANVAS[0]) - TIP.real, np.arange(CANVAS[1]) - TIP.imag)

    def from_still(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
        return sample(
            picture,
            (shape.tip + 0.5 + 0.5j + points * shape.direction * shape.shaft_px / SHAFT_PX) / scale - 0.5 - 0.5j,
        )

    solid = from_still(region, x + 1j * y) > 127
    is_cut = (solid & (from_still(lit, x + 1j * y) < 255)).any(0)
    end = int(is_cut.argmax()) - 2
    length = end - TIP.real
    if length < 3.5 * SHAFT_PX or solid[[0, -1], :end].any() or not solid[:, end].any():
        return None
    middle = y[solid[:, end], 0].mean()
    growth = np.clip((solid[:, end].sum() - SHAFT_PX) / length, 0, 0.2)
    folded = np.where(x > length, length - np.abs((x - length + REPEATED_PX) % (2 * REPEATED_PX) - REPEATED_PX), x)
    narrowed = middle + (y - middle) * (SHAFT_PX + growth * folded.clip(0)) / (SHAFT_PX + growth * x.clip(0))
    opacity = cv2.GaussianBlur(from_still(cv2.erode(region, None), folded + 1j * narrowed), (0, 0), 1)
    colours = from_still(image, folded + 1j * narrowed) * (opacity[..., None] / 255)
    return Cutout(np.dstack([colours.round().astype(np.uint8), opacity]), shape.direction.real < 0)


def cut_out(image: np.ndarray, mask: np.ndarray, params: ShaftParams) -> Iterator[Cutout]:
    """The instruments of an RGB still that touch no other, and show their tip and a good length of shaft.

    `mask` is (height, width) uint8, and 1 on an instrument.
    """
    small, scale = shrink(image)
    lit = lit_mask(image.shape[:2], outline(image), 6)
    small_lit = lit_mask(small.shape[:2], outline(small), 3)
    inner = cv2.erode(small_lit, np.ones((15, 15), np.uint8))
    count, regions = cv2.connectedComponents((mask == 1).astype(np.uint8))
    for number in range(1, count):
        region = 255 * (regions == number).astype(np.uint8)
        logits = cv2.resize(region, small.shape[1::-1], interpolation=cv2.INTER_AREA).astype(np.float32) - 127.5
        shapes = find_shapes(logits, small_lit, inner, params)
        if len(shapes) == 1 and shapes[0].enters and 0.04 < shapes[0].shaft_px / WORKING_HEIGHT < 0.25:
            cutout = _cutout(image, region, lit, shapes[0], scale)
            if cutout is not None:
                yield cutout


def tissue_of(image: np.ndarray, mask: np.ndarray) -> np.ndarray | None:
    """A large piece of an RGB still that holds only tissue, enlarged to `TISSUE_SIZE`. None if it has no such piece."""
    height = round(0.6 * image.shape[0])
    width = round(height * TISSUE_SIZE[0] / TISSUE_SIZE[1])
    spoilt = cv2.dilate((mask != 0).astype(np.uint8), None, iterations=6) | (
        lit_mask(mask.shape, outline(image), 6) == 0
    )
    sums = cv2.integral(spoilt)
    counts = sums[height:, width:] - sums[:-height, width:] - sums[height:, :-width] + sums[:-height, :-width]
    if not counts.size or counts.min():
        return None
    tops, lefts = np.nonzero(counts == 0)
    top = tops[len(tops) // 2]
    left = lefts[len(lefts) // 2]
    return cv2.resize(image[top : top + height, left : left + width], TISSUE_SIZE, interpolation=cv2.INTER_CUBIC)
