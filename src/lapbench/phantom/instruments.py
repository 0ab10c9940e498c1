"""Instruments as straight shafts that pivot about fixed ports: who is in when, and where each tip goes."""

from dataclasses import dataclass

import numpy as np

from lapbench.phantom.curves import Wander, ease, pulse

PORTS_MM = {"left": (-100, 25, 36), "lower": (45, 92, 36), "right": (100, -15, 36)}
# Where the lower port lies instead when both graspers come from the left, so that their order says nothing.
SAME_SIDE_MM = (-85, 65, 36)
WORKING_TOOLS = ("hook", "bipolar", "scissors", "clipper", "irrigator")
# The share of the way from port to target at which a tip is inside the body but out of view.
PARKED = 0.3
RAMP_S = 1.6


@dataclass(frozen=True)
class Instrument:
    """One physical instrument. The arrays have one entry for each time."""

    track: int
    tool: str
    port: str
    port_mm: np.ndarray
    tip_mm: np.ndarray
    visit: np.ndarray
    """Which stay inside the body this is, from 1, or 0 while outside."""
    jaws: np.ndarray
    """From 0, closed, to 1, open."""


def _reaching(rng: np.random.Generator, time_s: np.ndarray, duration_s: float, home_mm: np.ndarray) -> np.ndarray:
    """Reaches and rests around a home, wide enough that instruments cross, with a little tremor."""
    pace, spread = rng.uniform(0.8, 1.3), rng.uniform(0.8, 1.15) * np.array([21, 15, 4])
    starts = np.cumsum(rng.uniform(1.4, 3.2, int(duration_s) + 2) * pace) - 3
    lengths = np.diff(starts) * rng.uniform(0.5, 1, len(starts) - 1)
    targets = home_mm + rng.uniform(-1, 1, (len(starts), 3)) * spread
    reach = np.clip(np.searchsorted(starts, time_s) - 1, 0, len(lengths) - 1)
    done = ease((time_s - starts[reach]) / lengths[reach])[:, None]
    tremor = np.stack([Wander.draw(rng, 0.8, 2.0)(time_s) for _ in range(3)], axis=1)
    return targets[reach] * (1 - done) + targets[reach + 1] * done + 0.12 * tremor


def draw_instruments(
    rng: np.random.Generator, time_s: np.ndarray, duration_s: float, same_side: bool
) -> list[Instrument]:
    """Two identical graspers, a specimen bag, and five tools that take turns in the right-hand port.

    The left grasper leaves the view once and the body once. The lower one is exchanged for the bag and comes back.
    """
    layout = PORTS_MM | ({"lower": SAME_SIDE_MM} if same_side else {})
    ports = {name: np.array(place) + rng.uniform(-1, 1, 3) * (8, 14, 3) for name, place in layout.items()}
    end_s = duration_s + RAMP_S
    out_s, bag_s = rng.uniform(0.55, 0.8) * duration_s, rng.uniform(0.35, 0.6) * duration_s
    back_s = bag_s + rng.uniform(0.2, 0.28) * duration_s
    turns = np.cumsum([0, *rng.uniform(0.7, 1.3, len(WORKING_TOOLS))])
    turns *= end_s / turns[-1]
    stays = [
        ("grasper", "left", [(0.0, out_s), (out_s + rng.uniform(0.03, 0.08) * duration_s, end_s)]),
        ("grasper", "lower", [(rng.uniform(0, 0.08) * duration_s, bag_s), (back_s, end_s)]),
        ("specimen_bag", "lower", [(bag_s, back_s)]),
        *(
            (str(tool), "right", [(turns[turn], turns[turn + 1])])
            for turn, tool in enumerate(rng.permutation(WORKING_TOOLS))
        ),
    ]
    instruments = []
    for track, (tool, port, visits) in enumerate(stays, 1):
        inserted = np.max([pulse(time_s, start, end, RAMP_S) for start, end in visits], axis=0)
        if tool == "grasper":
            away_s = rng.uniform(0.12, 0.25) * duration_s
            away = pulse(time_s, away_s, away_s + 2 * RAMP_S + rng.uniform(0.02, 0.06) * duration_s, RAMP_S)
            inserted *= 1 - (1 - PARKED) * away
        home = np.array([*(0.07 * ports[port][:2]), 64])
        tip = ports[port] + inserted[:, None] * (_reaching(rng, time_s, duration_s, home) - ports[port])
        visit = np.select([(start < time_s) & (time_s < end) for start, end in visits], range(1, len(visits) + 1))
        jaws = ease(0.5 + 0.5 * Wander.draw(rng, 0.1, 0.4)(time_s))
        instruments.append(Instrument(track, tool, port, ports[port], tip, visit, jaws))
    return instruments
