"""What a surgeon's hand does, as a function of continuous time: rests, slow and quick reaches, and strokes."""

from dataclasses import dataclass

import numpy as np

from lapbench.phantom.curves import Wander, ease, pulse

KINDS = ("rest", "slow reach", "quick reach", "strokes")
LASTS_S = {"rest": (0.5, 2.0), "slow reach": (0.9, 2.2), "quick reach": (0.3, 0.6), "strokes": (1.5, 3.5)}
STROKE_HZ = (1.0, 4.0)
TREMOR = 0.004


@dataclass(frozen=True)
class Gesture:
    """Lengths are in half-widths of the hand's working space."""

    start_s: float
    end_s: float
    travel: np.ndarray
    """(3,) from where it starts to where it ends."""
    swing: np.ndarray
    """(3,) the amplitude of its strokes."""
    stroke_hz: float

    def __call__(self, time_s: np.ndarray) -> np.ndarray:
        """(times, 3) offsets from where it starts."""
        done = ease((time_s - self.start_s) / (self.end_s - self.start_s))
        wave = np.sin(2 * np.pi * self.stroke_hz * (time_s - self.start_s))
        return np.outer(done, self.travel) + np.outer(pulse(time_s, self.start_s, self.end_s, 0.3) * wave, self.swing)


@dataclass(frozen=True)
class Hand:
    """One hand's gestures, one after the other, within about -1 to 1 along each of three axes."""

    start: np.ndarray
    gestures: list[Gesture]
    tremor: list[Wander]

    @classmethod
    def draw(cls, rng: np.random.Generator, duration_s: float, chances: tuple[float, ...]) -> "Hand":
        """`chances` are those of each of `KINDS`."""
        start = rng.uniform(-1, 1, 3)
        place = start
        time_s = -rng.random()
        gestures = []
        while time_s < duration_s:
            kind = KINDS[rng.choice(len(KINDS), p=chances)]
            lasts_s = rng.uniform(*LASTS_S[kind])
            target = rng.uniform(-1, 1, 3) if "reach" in kind else place
            stroke_hz = rng.uniform(*STROKE_HZ)
            angle = rng.uniform(0, np.pi)
            # Quicker strokes are smaller.
            size = rng.uniform(0.15, 0.3) / np.sqrt(stroke_hz) if kind == "strokes" else 0.0
            swing = size * np.array([np.cos(angle), np.sin(angle), 0])
            gestures.append(Gesture(time_s, time_s + lasts_s, target - place, swing, stroke_hz))
            place = target
            time_s += lasts_s
        return cls(start, gestures, [Wander.draw(rng, 0.8, 2.0) for _ in range(3)])

    def __call__(self, time_s: np.ndarray) -> np.ndarray:
        """(times, 3) places."""
        tremor = TREMOR * np.stack([axis(time_s) for axis in self.tremor], axis=1)
        return self.start + tremor + sum(gesture(time_s) for gesture in self.gestures)

    def lagging(self, time_s: np.ndarray) -> np.ndarray:
        """(times, 3) its mean place over the last two seconds, without its strokes: what a camera's holder aims at."""
        lags_s = np.linspace(0, 2, 9)
        done = [
            np.mean([ease((time_s - lag_s - each.start_s) / (each.end_s - each.start_s + 0.5)) for lag_s in lags_s], 0)
            for each in self.gestures
        ]
        return self.start + np.transpose(done) @ [gesture.travel for gesture in self.gestures]
