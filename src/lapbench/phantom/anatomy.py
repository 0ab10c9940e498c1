"""The tissue: a textured surface with depth, in millimetres, with its origin below the camera's resting place."""

from collections.abc import Mapping

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.phantom.curves import ease, noise

PX_PER_MM = 3.0
SHAPE = (540, 660)
LIVER_DEPTH_MM = 98.0

Layer = tuple[np.ndarray, np.ndarray]
"""Colours (h, w, 3) and opacity (h, w), both float32."""


def to_texture(x_mm: np.ndarray, y_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the tissue to the pixels of its texture."""
    return x_mm * PX_PER_MM + SHAPE[1] / 2, y_mm * PX_PER_MM + SHAPE[0] / 2


def _tint(colour: object, shade: np.ndarray) -> np.ndarray:
    return shade[..., None] * np.asarray(colour, np.float32)


def _cover(below: np.ndarray, colours: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    opacity = opacity.astype(np.float32)
    return cv2.blendLinear(below, colours.astype(np.float32), 1 - opacity, opacity)


class Anatomy:
    """One patient's liver, gallbladder and bowel, on which any findings can be painted."""

    def __init__(self, rng: np.random.Generator) -> None:
        rows, columns = np.indices(SHAPE, np.float32)
        x, y = (columns - SHAPE[1] / 2) / PX_PER_MM, (rows - SHAPE[0] / 2) / PX_PER_MM
        self._coarse, self._fine = noise(rng, SHAPE, 70, 30), noise(rng, SHAPE, 9, 4)
        self._vessels = np.exp(-((noise(rng, SHAPE, 34, 22) / 0.09) ** 2))
        self._lobules = np.abs(noise(rng, SHAPE, 12)).clip(0, 1)
        stretched = cv2.resize(noise(rng, (SHAPE[0] // 10, SHAPE[1]), 5, 3), SHAPE[::-1])
        self._fibres = stretched.clip(-2, 2)

        tilt, length, girth = rng.uniform(-0.6, 0.6), rng.uniform(28, 35), rng.uniform(16, 21)
        x0, y0 = (float(value) for value in rng.uniform(-5, 5, 2))
        sin, cos = float(np.sin(tilt)), float(np.cos(tilt))
        # `along` runs from -1 at the neck to 1 at the fundus.
        self._along = ((x - x0) * sin - (y - y0) * cos) / length
        self._across = ((x - x0) * cos + (y - y0) * sin) / girth
        pear = np.clip(0.85 + 0.3 * self._along, 0.3, None)
        self._radius = np.hypot(self._along, self._across / pear) + 0.025 * self._coarse
        self._gallbladder = ease((1 - self._radius) / 0.07)
        self._dome = np.sqrt(np.clip(1 - self._radius**2, 0, 1))
        bowel = ease((y - rng.uniform(30, 42) - 5 * self._coarse) / 4)
        duct = ease((0.2 - np.abs(self._across + 0.05 * self._coarse)) / 0.08) * ease((-0.8 - self._along) / 0.1)

        def colour(*rgb: int) -> np.ndarray:
            return np.array(rgb) * rng.uniform(0.88, 1.12) * rng.uniform(0.95, 1.05, 3)

        liver_shade = (1 + 0.09 * self._coarse + 0.08 * self._fine) * (0.6 + 0.4 * ease((self._radius - 0.95) / 0.3))
        self._round = 0.62 + 0.38 * self._dome + 0.035 * self._fine
        image = _tint(colour(134, 62, 56), liver_shade)
        image = _cover(image, _tint(colour(206, 132, 124), 0.9 + 0.06 * self._fine - 0.25 * self._vessels), bowel)
        image = _cover(image, _tint(colour(190, 176, 160), 0.9 + 0.06 * self._fine), duct)
        image = _cover(image, _tint(colour(150, 178, 176), self._round), self._gallbladder)
        self._healthy = _cover(image, _tint((150, 70, 76), self._round), 0.4 * self._vessels * self._gallbladder)

        relief = 17 * self._dome + 14 * bowel + 2 * self._coarse - 0.06 * y
        self.depth_mm: np.ndarray = LIVER_DEPTH_MM - cv2.GaussianBlur(relief.astype(np.float32), (0, 0), 14)
        self._wet = ease((self._fine + 0.6 * self._coarse - 2.3) / 0.5)
        self._layers: dict[tuple[str, int], Layer] = {}

    def _layer(self, name: str, level: int) -> Layer:
        if name == "inflammation":
            colours = _tint((206, 74, 72), self._round * (1 - 0.4 * self._vessels))
            if level == 2:
                colours = _cover(colours, _tint((44, 52, 34), self._round), ease(self._coarse + 1.3))
            return colours, self._gallbladder
        if name == "fat":
            reach = np.hypot((self._along + 1.0) * 1.7, self._across * 0.75) + 0.07 * self._coarse
            return _tint((240, 200, 84), 0.72 + 0.28 * self._lobules), ease(((0.8, 1.45)[level - 1] - reach) / 0.1)
        edge = (-0.45, 0.1, 0.65, 1.35)[level - 1] + 0.05 * self._fibres - 0.18 * self._across**2
        inside = ease((edge - self._along) / 0.1) * ease((self._along + 1.0) / 0.15)
        inside *= ease((1.45 + 0.12 * self._coarse - np.hypot(self._across, 0.7 * self._along)) / 0.2)
        return _tint((238, 206, 196), 0.86 + 0.08 * self._fibres), inside * np.clip(0.92 + 0.1 * self._fibres, 0, 1)

    def paint(self, shown: Mapping[tuple[str, int], float]) -> np.ndarray:
        """The texture, uint8 RGB, with each (finding, level) shown to the given degree."""
        image = self._healthy
        for key in sorted(shown, key=lambda key: ("inflammation", "fat", "adhesions").index(key[0])):
            if key[1] and shown[key]:
                if key not in self._layers:
                    self._layers[key] = self._layer(*key)
                colours, opacity = self._layers[key]
                image = _cover(image, colours, opacity * shown[key])
        return cv2.convertScaleAbs(_cover(image, np.full_like(image, 255), 0.7 * self._wet))
