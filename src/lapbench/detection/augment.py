"""Changes that one operating theatre's picture differs from another's by: framing, light, smoke, blur, the circle."""

from dataclasses import dataclass

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.data.masks import UNLABELLED
from lapbench.detection.settings import AugmentParams


@dataclass(frozen=True)
class Augmented:
    """A picture at the canvas's size, with its labels."""

    image: np.ndarray
    boxes: np.ndarray
    """(n, 4), cut to the canvas."""
    in_view: np.ndarray
    """(n,) whether enough of each box is left."""
    mask: np.ndarray
    """(height, width) uint8; all `UNLABELLED` for a picture that has none."""


def _framing(size: np.ndarray, canvas: np.ndarray, params: AugmentParams, rng: np.random.Generator) -> np.ndarray:
    """A random (2, 3) affine map from a picture of this width and height to the canvas."""
    turn = np.radians(rng.uniform(-1, 1) * params.degrees)
    flips = np.where(rng.random(2) < (0.5, params.flipud), -1, 1)
    stretch = flips * canvas / size * np.exp(rng.uniform(-1, 1) * params.scale + rng.uniform(-0.1, 0.1, 2))
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * stretch
    shift = canvas * (0.5 + rng.uniform(-1, 1, 2) * params.shift) - linear @ size / 2
    return np.column_stack([linear, shift])


def _move_boxes(boxes: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """Turning a box's corners would inflate it. This turns the ellipse inside it."""
    linear = affine[:, :2]
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T + affine[:, 2]
    halves = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    return np.hstack([centres - halves, centres + halves])


def _relight(image: np.ndarray, params: AugmentParams, rng: np.random.Generator) -> np.ndarray:
    def factors(count: int, strength: float) -> np.ndarray:
        return np.exp(params.colour * strength * rng.uniform(-1, 1, count))

    size = image.shape[1::-1]
    saturation = factors(1, 2)
    mix = (factors(1, 1.3) * factors(3, 0.5))[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    curve = 255 * np.linspace(0, 1, 256) ** factors(1, 1.5)
    image = cv2.LUT(cv2.transform(image, mix), curve.round().astype(np.uint8))
    if rng.random() < params.shade:
        light = rng.uniform(0.15, 1, (3, 4)).astype(np.float32)
        light[1, 1:3] = 1
        image = (image * cv2.resize(light, size)[..., None]).astype(np.uint8)
    if rng.random() < params.smoke:
        cloud = cv2.resize(rng.random((3, 4), np.float32), size) * np.float32(rng.uniform(0.2, 0.6))
        image = cv2.blendLinear(image, np.full_like(image, rng.integers(130, 230)), 1 - cloud, cloud)
    if rng.random() < params.blur:
        sigma_x, sigma_y = rng.uniform(0.1, 1, 2) * image.shape[1] / 160
        image = cv2.GaussianBlur(image, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
    return image


def _area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(1)


def augment(
    image: np.ndarray,
    boxes: np.ndarray,
    mask: np.ndarray | None,
    canvas: tuple[int, int],
    params: AugmentParams,
    rng: np.random.Generator,
) -> Augmented:
    """Changes an RGB picture at random, with its (n, 4) boxes and its (height, width) mask."""
    size = np.array(canvas)
    affine = _framing(np.array(image.shape[1::-1]), size, params, rng)
    boxes = _move_boxes(boxes, affine)
    affine[:, 2] += affine[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from a pixel's centre, and boxes from its corner.
    image = _relight(cv2.warpAffine(image, affine, canvas), params, rng)
    cut = boxes.clip(0, np.tile(size, 2))
    in_view = _area(cut) > params.least_in_view * _area(boxes)
    lit = np.ones(image.shape[:2], np.uint8)
    if rng.random() < params.circle:
        centre = size * rng.uniform(0.45, 0.55, 2)
        radius = size.max() * rng.uniform(0.38, 0.55)
        lit = cv2.circle(np.zeros_like(lit), centre.astype(int).tolist(), int(radius), 1, -1)
        image *= lit[..., None]
        in_view &= np.linalg.norm((cut[:, :2] + cut[:, 2:]) / 2 - centre, axis=1) < radius
    if mask is None:
        return Augmented(image, cut, in_view, np.full_like(lit, UNLABELLED))
    return Augmented(image, cut, in_view, cv2.warpAffine(mask, affine, canvas, flags=cv2.INTER_NEAREST) * lit)
