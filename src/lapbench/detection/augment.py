"""Changes that one operating theatre's picture differs from another's by: framing, colour, smoke, blur, the circle."""

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.detection.settings import AugmentParams

LEAST_IN_VIEW = 0.4


def _reframe(
    image: np.ndarray, boxes: np.ndarray, canvas: np.ndarray, params: AugmentParams, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    size, turn = np.array(image.shape[1::-1]), np.radians(rng.uniform(-1, 1) * params.degrees)
    flips = np.where(rng.random(2) < (0.5, params.flipud), -1, 1)
    stretch = flips * canvas / size * np.exp(rng.uniform(-1, 1) * params.scale + rng.uniform(-0.1, 0.1, 2))
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * stretch
    shift = canvas * (0.5 + rng.uniform(-0.15, 0.15, 2)) - linear @ size / 2
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear.T + shift, (boxes[:, 2:] - boxes[:, :2]) / 2
    # Turning a box's corners would inflate it. This turns the ellipse inside it.
    halves = np.sqrt(halves**2 @ (linear**2).T)
    moved = cv2.warpAffine(image, np.column_stack([linear, shift]), tuple(canvas.tolist()))
    return moved, np.hstack([centres - halves, centres + halves])


def _relight(image: np.ndarray, params: AugmentParams, rng: np.random.Generator) -> np.ndarray:
    def spread(size: int, by: float) -> np.ndarray:
        return np.exp(params.colour * by * rng.uniform(-1, 1, size))

    saturation = spread(1, 2)
    mix = (spread(1, 1.3) * spread(3, 0.5))[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    curve = 255 * np.linspace(0, 1, 256) ** spread(1, 1)
    image = cv2.LUT(cv2.transform(image, mix), curve.round().astype(np.uint8))
    if rng.random() < params.smoke:
        cloud = cv2.resize(rng.random((3, 4), np.float32), image.shape[1::-1]) * np.float32(rng.uniform(0.2, 0.6))
        image = cv2.blendLinear(image, np.full_like(image, rng.integers(130, 230)), 1 - cloud, cloud)
    if rng.random() < params.blur:
        sigma_x, sigma_y = rng.uniform(0.1, 1, 2) * image.shape[1] / 160
        image = cv2.GaussianBlur(image, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
    return image


def augment(
    image: np.ndarray, boxes: np.ndarray, canvas: tuple[int, int], params: AugmentParams, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture at the canvas's size, its (n, 4) boxes, and which of them are still in view."""
    size = np.array(canvas)
    image, boxes = _reframe(image, boxes, size, params, rng)
    image, cut = _relight(image, params, rng), boxes.clip(0, np.tile(size, 2))
    kept = (cut[:, 2:] - cut[:, :2]).prod(1) > LEAST_IN_VIEW * (boxes[:, 2:] - boxes[:, :2]).prod(1)
    if rng.random() < params.circle:
        centre, radius = size * rng.uniform(0.45, 0.55, 2), size.max() * rng.uniform(0.38, 0.55)
        mask = cv2.circle(np.zeros(image.shape[:2], np.uint8), centre.astype(int).tolist(), int(radius), 1, -1)
        image *= mask[..., None]
        kept &= np.linalg.norm((cut[:, :2] + cut[:, 2:]) / 2 - centre, axis=1) < radius
    return image, cut, kept
