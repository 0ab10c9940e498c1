"""Box tables of two like graspers whose paths cross, with their true identities. There are no pictures."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from lapbench.data.boxes import with_empty_frames

SIZE_PX = np.array([854, 480])
DURATION_S = 90
JITTER_PX = 3.0
MISSED_SHARE = 0.05


def _waves(time_s: np.ndarray, rng: np.random.Generator, periods_s: tuple[float, float]) -> np.ndarray:
    """(n,) within ±1: a wave, and a smaller one that is about twice as quick."""
    period_s = rng.uniform(*periods_s)
    slow = np.sin(2 * np.pi * (time_s / period_s + rng.random()))
    quick = np.sin(2 * np.pi * (time_s / period_s * rng.uniform(1.6, 2.6) + rng.random()))
    return 0.8 * slow + 0.2 * quick


def _reaches(time_s: np.ndarray, targets: np.ndarray, rests_s: np.ndarray, moves_s: np.ndarray) -> np.ndarray:
    """(n, 2): rests at each of the targets, with reaches of minimum jerk between them."""
    path = np.tile(targets[0], (len(time_s), 1))
    ends_s = np.cumsum(rests_s + moves_s)
    for step, end_s, move_s in zip(np.diff(targets, axis=0), ends_s, moves_s, strict=False):
        done = ((time_s - end_s) / move_s + 1).clip(0, 1)
        path += np.outer(done**3 * (10 - 15 * done + 6 * done**2), step)
    return path


def sweeping(time_s: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Both sweep through the same part of the view, so neither has a place of its own."""
    return [
        SIZE_PX / 2 + np.column_stack([260 * _waves(time_s, rng, (8, 20)), 120 * _waves(time_s, rng, (8, 20))])
        for _ in range(2)
    ]


def trading(time_s: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Each works on one side, and now and then they trade sides."""
    rests_s = rng.uniform(6, 20, 12)
    moves_s = rng.uniform(3, 6, 12)
    paths = []
    for side in (-1, 1):
        targets = SIZE_PX / 2 + np.outer(side * (-1) ** np.arange(12), [170, 0]) + rng.normal(0, 45, (12, 2))
        work = np.column_stack([25 * _waves(time_s, rng, (2, 6)) for _ in range(2)])
        paths.append(_reaches(time_s, targets, rests_s, moves_s) + work)
    return paths


def reaching(time_s: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Each rests, then reaches somewhere else within about a second. Their areas overlap."""
    paths = []
    for side in (-1, 1):
        targets = SIZE_PX / 2 + [70 * side, 0] + rng.uniform(-1, 1, (60, 2)) * [230, 150]
        paths.append(_reaches(time_s, targets, rng.uniform(1, 6, 60), rng.uniform(0.6, 2, 60)))
    return paths


MOTIONS: dict[str, Callable[[np.ndarray, np.random.Generator], list[np.ndarray]]] = {
    "sweeping": sweeping,
    "trading": trading,
    "reaching": reaching,
}


def _box_sides(path: np.ndarray, time_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, 2) widths and heights of a box around jaws that point away from a port, and come nearer and go back."""
    port_angle = rng.uniform(0, 2 * np.pi)
    towards_port = SIZE_PX / 2 + 800 * np.array([np.cos(port_angle), np.sin(port_angle)]) - path
    along = np.abs(towards_port) / np.linalg.norm(towards_port, axis=1, keepdims=True)
    nearness = 1 + 0.2 * _waves(time_s, rng, (10, 40))
    return nearness[:, None] * (110 * along + 45 * along[:, ::-1])


def crossing_case(motion: str, shaped: bool, seed: int, fps: float = 1) -> pd.DataFrame:
    """A box table of one of `MOTIONS`, with jitter and missed boxes. One grasper leaves the view once.

    With `shaped`, each box's shape follows its shaft's direction. Without, the two are equal squares.
    """
    rng = np.random.default_rng([seed, list(MOTIONS).index(motion)])
    time_s = np.arange(round(DURATION_S * fps)) / fps
    frames = pd.DataFrame({"case": f"{motion}_{seed}", "frame": range(len(time_s)), "time_s": time_s})
    frames[["width", "height"]] = SIZE_PX
    leaves_s = rng.uniform(10, DURATION_S - 20)
    is_away = (leaves_s < time_s) & (time_s < leaves_s + rng.uniform(3, 8))
    tracks = []
    for track, path in enumerate(MOTIONS[motion](time_s, rng), 1):
        sides = _box_sides(path, time_s, rng) if shaped else 90.0
        boxes = frames.assign(tool="grasper", score=0.9, track=track)
        corners = np.hstack([path - sides / 2, path + sides / 2])
        boxes[["x1", "y1", "x2", "y2"]] = corners + rng.normal(0, JITTER_PX, corners.shape)
        is_seen = rng.random(len(time_s)) > MISSED_SHARE
        tracks.append(boxes[is_seen & ~is_away] if track == 2 else boxes[is_seen])
    # In no telling order: a tracker must not learn the identity from a box's place in its frame.
    boxes = pd.concat(tracks).sample(frac=1, random_state=seed).astype({"track": "Int64"})
    return with_empty_frames(boxes, frames)
