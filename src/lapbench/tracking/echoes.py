"""Merges tracklets that show one instrument twice, as the two jaws of an open grasper or a broken mask do.

One frame cannot tell such parts from two instruments. Their motion can: parts of one instrument move as one.
Lengths are in pixels at working size, and points are complex numbers x + iy.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.tracking.follow_settings import EchoParams

FEWEST_STEPS = 4
# Two readings of a tip at rest differ by about this much in a frame.
NOISE_PX = 0.25
ON_SHAFT_PX = 15


@dataclass(frozen=True)
class _Course:
    """One tracklet, frame by frame from `start`."""

    number: int
    start: int
    steps: np.ndarray
    """Its own, less the camera's. NaN where they are not known."""
    tips: np.ndarray
    directions: np.ndarray

    @property
    def stop(self) -> int:
        return self.start + len(self.steps)


def _course(number: int, sightings: pd.DataFrame, steps: pd.DataFrame, shifts: np.ndarray) -> _Course:
    seen = sightings["number"].to_numpy()
    stepped = steps["number"].to_numpy()
    frames = np.arange(min(seen[0], stepped.min()), max(seen[-1], stepped.max()) + 1)
    moves = np.full(len(frames), complex(np.nan, np.nan))
    moves[stepped - frames[0]] = steps["step"]
    path = np.cumsum(np.nan_to_num(moves))
    tips = path + np.interp(frames, seen, sightings["anchor"].to_numpy() - path[seen - frames[0]])
    directions = np.interp(frames, seen, np.exp(1j * np.radians(sightings["shaft_deg"].to_numpy())))
    return _Course(number, int(frames[0]), moves - shifts[frames], tips, np.exp(1j * np.angle(directions)))


def _is_echo(one: _Course, other: _Course, params: EchoParams) -> bool:
    frames = np.arange(max(one.start, other.start), min(one.stop, other.stop))
    apart = np.abs(one.steps[frames - one.start] - other.steps[frames - other.start])
    frames = frames[~np.isnan(apart)]
    if len(frames) < FEWEST_STEPS:
        return False
    mine = frames - one.start
    theirs = frames - other.start
    # Behind the longer one's tip, plus i times to its side.
    places = (one.tips[mine] - other.tips[theirs]) * np.conj(other.directions[theirs])
    if np.median(np.hypot(places.real.clip(max=0), places.imag)) > params.near_px:
        return False
    travel = (np.abs(one.steps[mine]) + np.abs(other.steps[theirs])).sum() / 2
    allowed = params.most_apart * travel
    turn = np.angle(np.vdot(one.directions[mine], other.directions[theirs]), deg=True)
    is_on_shaft = np.median(np.abs(places.imag)) < ON_SHAFT_PX and np.median(places.real) > params.near_px
    if is_on_shaft and min(abs(turn), 180 - abs(turn)) < params.most_turn_deg:
        return True  # It may move otherwise than the tip, being nearer the camera.
    if abs(turn) < params.most_turn_deg:
        return bool(np.nansum(apart) < allowed + NOISE_PX * len(frames))
    # Two instruments from two ports can rest side by side, so these must have gone some way together.
    return bool(travel > params.least_travel_px and np.nansum(apart) < allowed / 2)


def find_echoes(sightings: pd.DataFrame, steps: pd.DataFrame, shifts: np.ndarray, params: EchoParams) -> dict[int, int]:
    """For each tracklet that repeats a longer one, that one's number. Only tracklets that a mask shows are compared.

    Both tables have `tracklet` and the frame's `number`. `sightings` also has the complex `anchor` and `shaft_deg`, and
    `steps` the complex `step`. `shifts` is the camera's (frames,) complex motion.
    """
    steps_of = steps.groupby("tracklet").indices
    shifts = np.nan_to_num(shifts)
    courses = [
        _course(number, rows, steps.iloc[steps_of[number]], shifts)
        for number, rows in sightings.dropna(subset="shaft_deg").groupby("tracklet")
        if number in steps_of
    ]
    courses.sort(key=lambda course: -len(course.steps))
    starts = np.array([course.start for course in courses])
    stops = np.array([course.stop for course in courses])
    originals: dict[int, int] = {}
    for at, course in enumerate(courses):
        longer = [courses[other] for other in np.flatnonzero((starts[:at] < course.stop) & (stops[:at] > course.start))]
        original = next((other.number for other in longer if _is_echo(course, other, params)), None)
        if original is not None:
            originals[course.number] = originals.get(original, original)
    return originals


def without_echoes(rows: pd.DataFrame, originals: dict[int, int], second_choice: pd.Series) -> pd.DataFrame:
    """One row for each `tracklet` and frame's `number`, with echoes under their originals' numbers.

    Of two rows the original's stays, unless only that one is a `second_choice`.
    """
    ranked = rows.assign(rank=2 * second_choice + rows["tracklet"].isin(list(originals)))
    ranked["tracklet"] = ranked["tracklet"].map(originals).fillna(ranked["tracklet"]).astype(int)
    best = ranked.sort_values("rank", kind="stable").drop_duplicates(["tracklet", "number"])
    return best.drop(columns="rank").sort_index(ignore_index=True)
