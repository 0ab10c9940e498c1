"""Instruments as straight shafts that pivot about fixed ports: who is in when, and where each tip goes."""

from dataclasses import dataclass

import numpy as np

from lapbench.phantom.curves import Wander, ease, pulse
from lapbench.phantom.gestures import Hand

PORTS_MM = {"left": (-100, 25, 36), "lower": (45, 92, 36), "right": (100, -15, 36)}
# Where the lower port lies instead when both graspers come from the left, so that their order says nothing.
SAME_SIDE_MM = (-85, 65, 36)
WORKING_TOOLS = ("hook", "bipolar", "scissors", "clipper", "irrigator")
# The share of the way from port to target at which a tip is inside the body but out of view.
PARKED = 0.3
RAMP_S = 1.6
# Half of a hand's working space, which is wide enough that instruments cross.
SPREAD_MM = np.array([21, 15, 4])
# Of a rest, a slow reach, a quick reach and strokes.
GESTURE_CHANCES = (0.3, 0.4, 0.15, 0.15)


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
    hand: Hand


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
        hand = Hand.draw(rng, duration_s, GESTURE_CHANCES)
        tip = ports[port] + inserted[:, None] * (home + SPREAD_MM * hand(time_s) - ports[port])
        visit = np.select([(start < time_s) & (time_s < end) for start, end in visits], range(1, len(visits) + 1))
        jaws = ease(0.5 + 0.5 * Wander.draw(rng, 0.1, 0.4)(time_s))
        instruments.append(Instrument(track, tool, port, ports[port], tip, visit, jaws, hand))
    return instruments
