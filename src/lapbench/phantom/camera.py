"""A hand-held pinhole camera that looks along +z, and what spoils its view."""

from dataclasses import dataclass

import numpy as np

from lapbench.phantom.curves import Wander, pulse

BREATH_MM = 2.5


@dataclass(frozen=True)
class Circle:
    """The circle of the endoscope's view within the frame, in pixels. Pixel (0, 0) spans 0 to 1."""

    width: int
    height: int
    centre: np.ndarray
    radius: float

    def holds(self, point: np.ndarray) -> bool:
        """Whether the pixel x, y is in view."""
        inside_frame = 0 <= point[0] < self.width and 0 <= point[1] < self.height
        return bool(inside_frame and np.hypot(*(point - self.centre)) < self.radius)


@dataclass(frozen=True)
class Pose:
    position_mm: np.ndarray
    roll_rad: float
    focal_px: float
    centre_px: np.ndarray

    @property
    def rotation(self) -> np.ndarray:
        """Takes a row vector in the image's axes to the world's."""
        sin, cos = np.sin(self.roll_rad), np.cos(self.roll_rad)
        return np.array([[cos, sin], [-sin, cos]])

    def project(self, points_mm: np.ndarray) -> np.ndarray:
        """World points (..., 3) to pixels (..., 2)."""
        relative = points_mm - self.position_mm
        return self.centre_px + self.focal_px * (relative[..., :2] @ self.rotation.T) / relative[..., 2:]


class Camera:
    """The camera's state at each of the given times."""

    def __init__(
        self, rng: np.random.Generator, time_s: np.ndarray, duration_s: float, width: int, height: int
    ) -> None:
        centre = np.array([width, height]) / 2 + rng.uniform(-0.02, 0.02, 2) * height
        self.view = Circle(width, height, centre, height * rng.uniform(0.55, 0.62))

        def wander(low_hz: float, high_hz: float) -> np.ndarray:
            return Wander.draw(rng, low_hz, high_hz)(time_s)

        self.position_mm = np.stack(
            [reach * wander(0.01, 0.09) + 0.3 * wander(0.3, 0.9) for reach in (7.0, 5.0, 4.0)], axis=1
        )
        self.roll_rad = rng.uniform(-0.15, 0.15) + 0.08 * wander(0.01, 0.06)
        self.focal_px = 1.6 * self.view.radius * np.exp(0.06 * wander(0.005, 0.04))
        self.breath_mm = BREATH_MM * np.sin(2 * np.pi * (rng.uniform(0.2, 0.3) * time_s + rng.random()))
        self.colour_gain = rng.uniform(0.85, 1.15) * rng.uniform(0.93, 1.07, 3)

        def moments(every_s: float, shortest_s: float, longest_s: float) -> np.ndarray:
            starts = rng.uniform(0, duration_s, rng.poisson(duration_s / every_s))
            pulses = [pulse(time_s, start, start + rng.uniform(shortest_s, longest_s), 0.8) for start in starts]
            return np.max([np.zeros_like(time_s), *pulses], axis=0)

        self.smoke, self.blur, self.glare = moments(45, 3, 7), moments(45, 1.5, 3), moments(45, 2, 4)
        # Recordings open before the scope goes in, and it comes out now and then to be wiped.
        self.outside = (time_s < rng.uniform(0, 2)) | (moments(120, 2, 4) > 0.5)

    def enliven(self, rng: np.random.Generator, time_s: np.ndarray, aim_mm: np.ndarray) -> None:
        """Makes it roll further, and go some of the way with the (times, 3) offsets that its holder aims at."""
        self.roll_rad = self.roll_rad + rng.uniform(0, 0.25) * Wander.draw(rng, 0.03, 0.25)(time_s)
        self.position_mm = self.position_mm + rng.uniform(0, 0.5) * aim_mm * [1, 1, 0]

    def pose(self, at: int) -> Pose:
        """At the time with this position."""
        return Pose(self.position_mm[at], float(self.roll_rad[at]), float(self.focal_px[at]), self.view.centre)
