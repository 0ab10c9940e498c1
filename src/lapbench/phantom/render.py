"""Turns the scene at one instant into a picture."""

from collections.abc import Iterable

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.phantom.anatomy import LIVER_DEPTH_MM, Anatomy, to_texture
from lapbench.phantom.camera import Camera
from lapbench.phantom.curves import ease, noise
from lapbench.phantom.shapes import Shape

# Depth and light are smooth, so they are worked out on a grid this much coarser than the pixels.
COARSE = 4
SUBPIXEL_BITS = 4


def _drifted(field: np.ndarray, columns: int) -> np.ndarray:
    """The field moved sideways, mirrored at its edges so that no seam shows."""
    return np.roll(np.hstack([field, field[:, ::-1]]), columns, 1)[:, : field.shape[1]]


class Renderer:
    def __init__(self, rng: np.random.Generator, anatomy: Anatomy, camera: Camera) -> None:
        self.anatomy, self.camera = anatomy, camera
        view = camera.view
        self.size = (view.width, view.height)

        def offsets(columns: int, rows: int) -> np.ndarray:
            x, y = (np.arange(columns) + 0.5) * view.width / columns, (np.arange(rows) + 0.5) * view.height / rows
            return (np.stack(np.meshgrid(x, y), axis=-1) - view.centre).astype(np.float32)

        self._rays = offsets(view.width // COARSE, view.height // COARSE)
        from_centre = np.linalg.norm(offsets(*self.size), axis=-1) / view.radius
        optics = ease((1 - from_centre) / 0.03) * (1 - 0.3 * from_centre**2)
        self._optics = cv2.convertScaleAbs(optics[..., None] * camera.colour_gain * 128)
        grid = self._rays.shape[:2]
        self._smoke = noise(rng, grid, grid[0] / 3, grid[0] / 7)
        spot = np.linalg.norm(self._rays / view.radius - rng.uniform(-0.5, 0.5, 2), axis=-1)
        self._glare = np.exp(-((spot / 0.35) ** 2)).astype(np.float32)
        self._room = noise(rng, grid, grid[0] / 2)

    def _full(self, coarse: np.ndarray) -> np.ndarray:
        return cv2.resize(coarse, self.size, interpolation=cv2.INTER_LINEAR)

    def _veil(self, image: np.ndarray, opacity: np.ndarray, grey: int) -> np.ndarray:
        opacity = self._full(opacity.astype(np.float32))
        return cv2.blendLinear(image, np.full_like(image, grey), 1 - opacity, opacity)

    def tissue(self, at: int, texture: np.ndarray) -> np.ndarray:
        """Follows each ray to the surface, so that near tissue slides past far tissue as the camera moves."""
        pose = self.camera.pose(at)
        slopes = self._rays @ (pose.rotation / pose.focal_px).astype(np.float32)
        x0, y0, z0 = (float(value) for value in pose.position_mm)
        y0 -= float(self.camera.breath_mm[at])  # Breathing carries all tissue along +y.
        distance = np.full(slopes.shape[:2], LIVER_DEPTH_MM - 8 - z0, np.float32)
        for _ in range(4):
            u, v = to_texture(x0 + slopes[..., 0] * distance, y0 + slopes[..., 1] * distance)
            distance = cv2.remap(self.anatomy.depth_mm, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) - z0
        u, v = to_texture(x0 + slopes[..., 0] * distance, y0 + slopes[..., 1] * distance)
        image = cv2.remap(texture, self._full(u), self._full(v), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        light = self._full(cv2.convertScaleAbs(128 * 90 / distance))
        return cv2.multiply(image, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), scale=1 / 128)

    def frame(self, at: int, time_s: float, texture: np.ndarray, shapes: Iterable[Shape]) -> np.ndarray:
        """(height, width, 3) uint8 RGB, at the camera's time with position `at`."""
        camera = self.camera
        drift = round(time_s * self._smoke.shape[1] / 12)
        if camera.outside[at]:
            drapes = (0.8 + 0.2 * _drifted(self._room, 3 * drift))[..., None] * np.array([70, 130, 160], np.float32)
            image = self._full(cv2.convertScaleAbs(drapes))
        else:
            image = self.tissue(at, texture)
            for points, colour in shapes:
                corners = np.round((points - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
                cv2.fillPoly(image, [corners], colour, cv2.LINE_AA, SUBPIXEL_BITS)
            if camera.smoke[at]:
                cloud = np.clip(0.4 + 0.15 * _drifted(self._smoke, drift), 0, 1)
                image = self._veil(image, camera.smoke[at] * cloud, 190)
            if camera.glare[at]:
                image = self._veil(image, 0.8 * camera.glare[at] * self._glare, 255)
            image = cv2.GaussianBlur(image, (0, 0), (0.5 + 2.5 * float(camera.blur[at])) * self.size[1] / 240)
        return cv2.multiply(image, self._optics, scale=1 / 128)
