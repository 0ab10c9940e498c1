"""Tells apart instruments of one kind: finds their ports, then the likeliest assignment over the whole operation."""

from itertools import permutations

import numpy as np
import pandas as pd

from lapbench.data.boxes import BOX
from lapbench.tracking.direction import PORTS, centres

MOST_FRAMES = 1500
# How far a box strays in the root of a second, in half diagonals, and how often a second it jumps anywhere instead.
STRAY, JUMP = 0.2, 0.05


def _by_frame(values: np.ndarray, frames: pd.Series, count: int, absent: float) -> np.ndarray:
    """(boxes, ...) to (frames, count, ...)."""
    table = np.full((frames.nunique(), count, *values.shape[1:]), absent, np.float32)
    table[pd.factorize(frames)[0], frames.groupby(frames).cumcount()] = values
    return table


def find_ports(likelihoods: np.ndarray, frames: pd.Series, count: int) -> tuple[np.ndarray, float]:
    """The `count` of `PORTS` that best explain the boxes, one to a box in each frame, and the mean log likelihood."""
    used = pd.factorize(frames)[0] % (1 + frames.nunique() // MOST_FRAMES) == 0
    table, orders = np.exp(_by_frame(likelihoods[used], frames[used], count, 0)), list(permutations(range(count)))
    found = []
    for start in np.argsort(-np.log(table[:, 0]).sum(0))[[0, len(PORTS) // 4, len(PORTS) // 2]]:
        ports = np.full(count, start)
        for slot in list(range(count))[::-1] * 3:
            trials = np.tile(ports, (len(PORTS), 1))
            trials[:, slot] = range(len(PORTS))
            chances = [table[:, range(count), trials[:, order]].prod(-1) for order in orders]
            fits = np.log(np.mean(chances, axis=0)).mean(0)
            ports = trials[fits.argmax()]
        found.append((ports, float(fits.max())))
    return max(found, key=lambda each: each[1])


def _best_path(own: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Viterbi, on (frames, states) and (frames − 1, from, to) log likelihoods."""
    score, came_from = own[0].astype(float), np.zeros(links.shape[:2], int)
    for at, link in enumerate(links):
        arriving = score[:, None] + link
        came_from[at], score = arriving.argmax(0), arriving.max(0) + own[at + 1]
    path = [int(score.argmax())]
    for before in came_from[::-1]:
        path.append(before[path[-1]])
    return np.array(path[::-1])


def assign_slots(boxes: pd.DataFrame, likelihoods: np.ndarray) -> np.ndarray:
    """Each box's slot, given (boxes, slots) log likelihoods. A state says which of a frame's boxes each slot has."""
    frames, count = boxes["frame"], likelihoods.shape[1]
    states = np.array(list(permutations(range(count))))
    own = _by_frame(likelihoods, frames, count, 0)[:, states, range(count)].sum(-1)
    places = _by_frame(centres(boxes), frames, count, np.nan)
    jitter = 0.1 * np.median(np.hypot(*(boxes[BOX[2:]].to_numpy() - boxes[BOX[:2]].to_numpy()).T) / boxes["height"])
    gaps_s = np.diff(boxes["time_s"].unique())[:, None, None]
    variance = jitter**2 + STRAY**2 * gaps_s
    moved = np.square(places[:-1, :, None] - places[1:, None]).sum(-1)
    # Against a box anywhere in the view. After a long gap the two are alike, and only the port speaks.
    near = np.exp(-moved / (2 * variance)) / (2 * np.pi * variance)
    gains = np.nan_to_num(np.log(near + np.minimum(JUMP * gaps_s, 1)))
    path = _best_path(own, gains[:, states[:, None], states[None]].sum(-1))
    return states[path].argsort(1)[pd.factorize(frames)[0], frames.groupby(frames).cumcount()]
