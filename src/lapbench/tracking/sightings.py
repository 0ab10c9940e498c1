"""The instruments in one frame that the detector saw: the mask gives their shapes, and the boxes their names.

Lengths are in pixels at working size, and points are complex numbers x + iy.
"""

from dataclasses import dataclass

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.scene.camera import Cover
from lapbench.scene.view import is_set
from lapbench.tracking.alignment import WorkingFrame
from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.geometry import iou
from lapbench.tracking.sampling import points_of
from lapbench.tracking.shafts import Shape, find_shapes

# The rim of the view, in which a dark shaft is often lost, is this wide.
RIM_PX = 7
# A box that overlaps a better one this much is a second reading of the same instrument.
SAME_IOU = 0.5
# A box names a shape that fills this share of it, or whose tip it holds.
LEAST_CLAIM = 0.08
MOST_BOXES = 6
COLOUR_BINS = 16
# At least this share of a box is taken for its instrument.
LEAST_SHARE = 0.25


@dataclass(frozen=True)
class Sighting:
    """One instrument in one frame."""

    pixels: np.ndarray
    """(n,) points that are likely to be on it."""
    anchor: complex
    """Its tip or, with no mask, the centre of its box."""
    cover: Cover
    row: int | None
    """Its box, among those of the frame. None if only the mask shows it."""
    shape: Shape | None = None

    def head_box(self) -> np.ndarray:
        """x1, y1, x2, y2 around the working end, for an instrument that has no box of its own."""
        distances = np.abs(self.pixels - self.anchor)
        head = self.pixels[distances <= distances.min() + max(4 * self.cover.radius, 30)]
        return np.array([head.real.min() - 0.5, head.imag.min() - 0.5, head.real.max() + 0.5, head.imag.max() + 0.5])


def _unlike_surroundings(picture: WorkingFrame, box: np.ndarray) -> np.ndarray:
    """The pixels of a box whose colour is rare around it. They are most likely the instrument's."""
    margin = 0.5 * np.sqrt((box[2:] - box[:2]).prod())
    limits = np.tile(picture.lit.shape[::-1], 2)
    left, top, right, bottom = np.rint(box + margin * np.array([-1, -1, 1, 1])).clip(0, limits).astype(int)
    x1, y1, x2, y2 = (np.rint(box).clip(0, limits) - [left, top, left, top]).astype(int)
    if x2 - x1 < 3 or y2 - y1 < 3:
        return np.empty(0, np.complex64)
    crop = picture.image[top:bottom, left:right]
    inside = crop[y1:y2, x1:x2]
    layout = ([0, 1, 2], None, [COLOUR_BINS] * 3, [0, 256] * 3)
    share_inside = cv2.calcHist([inside], *layout) / (cv2.calcHist([crop], *layout) + 1)
    bins = inside // (256 // COLOUR_BINS)
    likeness = cv2.blur(share_inside[bins[..., 0], bins[..., 1], bins[..., 2]], (5, 5))
    usual, high, highest = np.quantile(likeness[::2, ::2], [0.5, 1 - LEAST_SHARE, 0.97])
    chosen = (likeness >= min(high, (usual + highest) / 2)).astype(np.uint8)
    return points_of(chosen) + np.complex64(complex(left + x1, top + y1))


def from_box(picture: WorkingFrame, box: np.ndarray, row: int) -> Sighting:
    """For x1, y1, x2, y2 with no mask."""
    centre = complex(*(box[:2] + box[2:]) / 2)
    return Sighting(_unlike_surroundings(picture, box), centre, Cover(centre, max(box[2:] - box[:2]) / 2), row)


def _claims(shapes: list[Shape], boxes: np.ndarray) -> np.ndarray:
    """(boxes, shapes): how well each box fits the working end of each shape."""
    claims = np.zeros((len(boxes), len(shapes)))
    sizes = boxes[:, 2:] - boxes[:, :2]
    for at, shape in enumerate(shapes):
        points = shape.pixels[::7]
        pairs = np.column_stack([points.real, points.imag])[:, None]
        filled = 7 * ((pairs >= boxes[:, :2]) & (pairs <= boxes[:, 2:])).all(-1).sum(0) / (sizes.prod(1) + 1)
        tip = np.array([shape.tip.real, shape.tip.imag])
        beyond = np.maximum(boxes[:, :2] - tip, tip - boxes[:, 2:]).clip(0).max(1) / (sizes.max(1) + 1)
        claims[:, at] = (filled.clip(0, 1) + LEAST_CLAIM * (beyond == 0)) / (1 + 2 * beyond)
    return claims


def _is_fragment(shape: Shape, others: list[Shape]) -> bool:
    """Whether a region that does not reach the rim is a piece of a larger instrument, cut off by tissue or a glint."""
    for other in others:
        if len(other.pixels) > len(shape.pixels):
            place = (shape.pixels.mean() - other.tip) * np.conj(other.direction)
            if abs(place.imag) < 1.5 * other.radius + 6 and place.real > -6 * other.radius:
                return True
    return False


def find_sightings(
    picture: WorkingFrame, boxes: np.ndarray, is_barless: np.ndarray, logits: np.ndarray | None, params: FollowParams
) -> list[Sighting]:
    """From (n, 5) rows of x1, y1, x2, y2 and score, in order of falling score, and the mask's logits at any size.

    `is_barless` marks the boxes of things such as a bag, which have no shaft for a mask to show.
    """
    shapes = []
    if logits is not None:
        logits = cv2.resize(logits, picture.lit.shape[::-1], interpolation=cv2.INTER_LINEAR)
        inner = cv2.erode(picture.lit, np.ones((2 * RIM_PX + 1,) * 2, np.uint8))
        shapes = find_shapes(logits, picture.lit, inner, params.shaft)
        shapes = [shape for shape in shapes if shape.enters or not _is_fragment(shape, shapes)]
    claims = _claims(shapes, boxes[:, :4]) * ~is_barless[:, None]
    overlaps = iou(boxes[:, :4], boxes[:, :4])
    in_view = is_set(picture.lit, (boxes[:, :2] + boxes[:, 2:4]) / 2 @ [1, 1j])
    names: dict[int, int] = {}
    bare: list[int] = []
    for row in np.flatnonzero(in_view).tolist():
        if claims[row].max(initial=0) >= LEAST_CLAIM:
            names.setdefault(int(claims[row].argmax()), row)
        elif boxes[row, 4] >= params.box_score and not (overlaps[row, [*names.values(), *bare]] > SAME_IOU).any():
            bare.append(row)
    return [
        *(
            Sighting(shape.pixels, shape.tip, Cover(shape.tip, shape.radius, shape.direction), names.get(at), shape)
            for at, shape in enumerate(shapes)
        ),
        *(from_box(picture, boxes[row, :4], row) for row in bare[:MOST_BOXES]),
    ]
