"""Real instruments on known paths: cut-outs moved over real tissue under a moving camera.

The pictures are real and the motion is synthetic. Points are complex numbers x + iy. In the scene they are in diameters
of the view from its centre, and in the picture in pixels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.opencv import cv2
from lapbench.phantom.curves import Wander, noise, pulse
from lapbench.phantom.cutouts import SHAFT_PX, TIP, Cutout
from lapbench.phantom.encoding import write_h264
from lapbench.phantom.gestures import Hand

SHAFT_MM = 5.0
# Half of the hands' working space, in diameters, and of their depth, as the log of an instrument's size.
SPREAD = (0.17, 0.12, 0.15)
# The truth is worked out at this rate.
TRUTH_FPS = 500
COARSE = 8


@dataclass(frozen=True)
class Scenario:
    """What one video is meant to be hard for. All have depth, motion blur, noise and a drifting camera."""

    name: str
    chances: tuple[float, ...] = (0.2, 0.25, 0.25, 0.3)
    """Of a rest, a slow reach, a quick reach and strokes."""
    instruments: int = 1
    camera_follows: float = 0.0
    """The share of the first instrument's reaches that the camera goes along with."""
    roll_rad: float = 0.03
    smoke: float = 0.0
    drag: float = 0.0
    """The share of the first instrument's motion by which the tissue under it is pulled."""
    crossing: bool = False
    """Two like instruments come from one side. They cross, and each leaves the view and returns."""


SCENARIOS = (
    Scenario("quick reaches", (0.3, 0.0, 0.7, 0.0)),
    Scenario("strokes", (0.1, 0.1, 0.1, 0.7)),
    Scenario("rests", (0.55, 0.25, 0.1, 0.1), instruments=2),
    Scenario("following camera", camera_follows=0.9),
    Scenario("rolling camera", instruments=2, roll_rad=0.25),
    Scenario("smoke", instruments=2, smoke=0.55),
    Scenario("deforming tissue", drag=0.5),
    Scenario("crossing", instruments=2, crossing=True),
)


@dataclass(frozen=True)
class _Actor:
    """One instrument."""

    cutout: Cutout
    hand: Hand
    home: complex
    port: complex
    shaft: float
    """Its width at the tip, in diameters, at the middle depth."""
    away_s: tuple[float, float] | None

    def pose(self, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tip's place in the scene, and the shaft's width there."""
        x, y, depth = (self.hand(time_s) * SPREAD).T
        tip = self.home + x + 1j * y
        if self.away_s:
            tip = tip + 0.7 * pulse(time_s, *self.away_s, 1.0) * (self.port - tip)
        return tip, self.shaft * np.exp(depth)


@dataclass(frozen=True)
class TrueMotion:
    """Over the time in which each tip is in view, in diameters of the view and seconds."""

    total_path: float
    velocity: float
    acceleration: float
    jerk: float
    total_path_mm: float


def _affine(turn: complex, shift: complex) -> np.ndarray:
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def _smear(image: np.ndarray, travel: complex) -> np.ndarray:
    """Motion blur over `travel` pixels."""
    if abs(travel) < 1:
        return image
    reach = int(abs(travel) / 2) + 2
    points = complex(reach, reach) + travel * np.linspace(-0.5, 0.5, 8 * reach)
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    np.add.at(kernel, (np.rint(points.imag).astype(int), np.rint(points.real).astype(int)), 1 / len(points))
    return cv2.filter2D(image, -1, kernel)


class KnownPaths:
    """One video. The same `seed` gives the same motion at any size and rate."""

    def __init__(
        self,
        scenario: Scenario,
        cutouts: Sequence[Cutout],
        tissues: Sequence[np.ndarray],
        seed: int,
        duration_s: float = 12.0,
        size: tuple[int, int] = (854, 480),
        fps: int = 25,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.scenario = scenario
        self.size = size
        self.fps = fps
        self.time_s = np.arange(round(duration_s * fps)) / fps
        self.diameter = size[1] * rng.uniform(1.4, 1.65)
        self._centre = complex(*size) / 2
        self._tissue = tissues[int(rng.integers(len(tissues)))]
        self._wanders = [Wander.draw(rng, *band) for band in [(0.03, 0.25)] * 4 + [(0.5, 2.0)] * 2]
        self._actors = self._cast(rng, cutouts, duration_s)
        self._seed = seed

    def _cast(self, rng: np.random.Generator, cutouts: Sequence[Cutout], duration_s: float) -> list[_Actor]:
        scenario = self.scenario
        left = [cutout for cutout in cutouts if cutout.from_left] or cutouts
        right = [cutout for cutout in cutouts if not cutout.from_left] or cutouts
        roles = [
            (right[int(rng.integers(len(right)))], 0.05 + 0j, 0.0),
            (left[int(rng.integers(len(left)))], -0.1 + 0j, np.pi),
        ]
        if scenario.crossing:
            roles = [(roles[1][0], 0.03 - 0.03j, np.pi - 0.55), (roles[1][0], 0.03 + 0.03j, np.pi + 0.55)]
        elif scenario.instruments == 1 and rng.random() < 0.5:
            roles.reverse()
        actors = []
        for at, (cutout, home, angle) in enumerate(roles[: scenario.instruments]):
            angle += rng.uniform(-1, 1) * (0.15 if scenario.crossing else 0.6)
            leaves_s = duration_s * (0.15 + 0.4 * at)
            away_s = (leaves_s, leaves_s + 3.2) if scenario.crossing else None
            hand = Hand.draw(rng, duration_s, scenario.chances)
            actors.append(_Actor(cutout, hand, home, 1.1 * np.exp(1j * angle), rng.uniform(0.045, 0.07), away_s))
        return actors

    def _camera(self, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scene's point z shows at turn·z + shift in the picture."""
        drift_x, drift_y, roll, zoom, shake_x, shake_y = (wander(time_s) for wander in self._wanders)
        aim = 0.025 * (drift_x + 1j * drift_y) + 0.002 * (shake_x + 1j * shake_y)
        aim += self.scenario.camera_follows * (self._actors[0].hand.lagging(time_s) * SPREAD) @ [1, 1j, 0]
        turn = self.diameter * np.exp(0.04 * zoom + 1j * self.scenario.roll_rad * roll)
        return turn, self._centre - turn * aim

    def _in_view(self, pixels: np.ndarray) -> np.ndarray:
        offsets = pixels - self._centre
        in_frame = (np.abs(offsets.real) < self.size[0] / 2) & (np.abs(offsets.imag) < self.size[1] / 2)
        return in_frame & (np.abs(offsets) < self.diameter / 2)

    def tips(self) -> pd.DataFrame:
        """`frame`, `track`, `tip_x` and `tip_y` in pixels, for each tip that is in view."""
        turn, shift = self._camera(self.time_s)
        tables = []
        for track, actor in enumerate(self._actors, 1):
            pixels = turn * actor.pose(self.time_s)[0] + shift
            table = pd.DataFrame(
                {"frame": range(len(pixels)), "track": track, "tip_x": pixels.real, "tip_y": pixels.imag}
            )
            tables.append(table[self._in_view(pixels)])
        return pd.concat(tables, ignore_index=True)

    def truth(self) -> TrueMotion:
        """A step is what the camera would see of it if it held still for that instant."""
        time_s = np.arange(0, self.time_s[-1], 1 / TRUTH_FPS)
        turn, shift = self._camera(time_s)
        rates = []
        for actor in self._actors:
            tip, shaft = actor.pose(time_s)
            in_scene = np.gradient(tip, time_s)
            velocity = in_scene * turn / self.diameter
            acceleration = np.gradient(velocity, time_s)
            columns = [velocity, acceleration, np.gradient(acceleration, time_s), in_scene * SHAFT_MM / shaft]
            rates.append(np.abs(columns).T[self._in_view(turn * tip + shift)])
        pooled = np.concatenate(rates)
        sums = pooled.sum(0) / TRUTH_FPS
        velocity, acceleration, jerk, _ = pooled.mean(0)
        return TrueMotion(sums[0], velocity, acceleration, jerk, sums[3])

    def _layer(self, actor: _Actor, time_s: float) -> np.ndarray:
        """(height, width, 4), blurred by its motion while the shutter is open, which is half of the time."""
        times_s = time_s + np.array([0, -0.25, 0.25]) / self.fps
        (turn, *_), _ = camera = self._camera(times_s)
        tip, shaft = actor.pose(times_s)
        pixels = camera[0] * tip + camera[1] - (0.5 + 0.5j)
        heading = (actor.port - tip[0]) / abs(actor.port - tip[0])
        warp = turn * heading * shaft[0] / SHAFT_PX
        layer = cv2.warpAffine(actor.cutout.pixels, _affine(warp, pixels[0] - warp * TIP), self.size)
        left, top, width, height = cv2.boundingRect(cv2.dilate(layer[::8, ::8, 3].copy(), None, iterations=3))
        if width:
            around = np.s_[8 * top : 8 * (top + height), 8 * left : 8 * (left + width)]
            layer[around] = _smear(layer[around], pixels[2] - pixels[1])
        return layer

    def mask(self, frame: int) -> np.ndarray:
        """(height, width) uint8 opacity of all instruments."""
        return np.max([self._layer(actor, self.time_s[frame])[..., 3] for actor in self._actors], axis=0)

    def _background(self, time_s: float) -> np.ndarray:
        now_s = np.array([time_s])
        turn, shift = self._camera(now_s)
        columns, rows = (np.array(self.size) // COARSE).tolist()
        # The grid overhangs the frame by a cell, as enlarging it flattens its outermost cells.
        x = (np.arange(-1, columns + 2) + 0.5) * COARSE
        y = (np.arange(-1, rows + 2) + 0.5) * COARSE
        places = (x + 1j * y[:, None] - shift) / turn
        if self.scenario.drag:
            first = self._actors[0]
            pull = self.scenario.drag * (first.pose(now_s)[0] - first.home)
            places -= pull * np.exp(-(np.abs((places - first.home - pull) / 0.2) ** 2))
            places -= 0.006j * np.sin(2 * np.pi * 0.25 * time_s) * np.sin(5 * places.real + 1)
        source = places * 0.9 * self._tissue.shape[1] + complex(*self._tissue.shape[1::-1]) / 2
        pairs = np.dstack([source.real, source.imag]).astype(np.float32)
        pairs = cv2.resize(pairs, None, fx=COARSE, fy=COARSE)[COARSE:, COARSE:][: self.size[1], : self.size[0]]
        return cv2.remap(self._tissue, pairs, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    def frames(self) -> Iterator[np.ndarray]:
        """(height, width, 3) uint8 RGB."""
        rng = np.random.default_rng([self._seed, 1])
        width, height = self.size
        from_centre = np.abs(np.arange(width) + 1j * np.arange(height)[:, None] + 0.5 + 0.5j - self._centre)
        radii = 2 * from_centre / self.diameter
        optics = cv2.convertScaleAbs(np.dstack([((1 - radii) * 100).clip(0, 1) * (1 - 0.35 * radii**2)] * 3), alpha=255)
        grain = rng.normal(8, 2, (2 * height, width, 3)).clip(0, 16).astype(np.uint8)
        clouds = noise(rng, (height // COARSE, 4 * width // COARSE), 20, 8)
        for time_s in self.time_s:
            image = self._background(time_s)
            for actor in self._actors:
                layer = self._layer(actor, time_s)
                clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
                image = cv2.add(cv2.multiply(image, clear, scale=1 / 255), cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))
            thickness = self.scenario.smoke * np.sin(np.pi * time_s / 6) ** 2
            if thickness:
                drifted = np.roll(clouds, round(time_s * 25), 1)[:, : width // COARSE]
                opacity = cv2.resize((thickness * (0.8 + 0.25 * drifted)).clip(0, 1).astype(np.float32), self.size)
                image = cv2.blendLinear(image, np.full_like(image, 190), 1 - opacity, opacity)
            top = rng.integers(height)
            image = cv2.addWeighted(image, 1, grain[top : top + height], 1, -8)
            yield cv2.multiply(image, optics, scale=1 / 255)

    def write(self, path: Path) -> Path:
        """As H.264. It carries no tag of the phantom's, since it is for detectors of real instruments."""
        write_h264(path, self.frames(), self.size, self.fps, "real instruments on synthetic paths")
        return path
