"""Makes one way between two sightings, of the steps that were read forwards from one and backwards from the other.

Lengths are in pixels at working size, and points are complex numbers x + iy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.sightings import Sighting

# Two readings of a step agree if they differ by less than this, plus this share of its length.
AGREE_PX = 1.0
AGREE_SHARE = 0.2


class Step(NamedTuple):
    """A tip's move from one frame into the one beside it."""

    move: complex
    match: float
    """The share of the instrument's contrast that matched."""
    of_tissue: complex = 0
    """How the tissue under the tip moved meanwhile."""


UNKNOWN = Step(complex(np.nan, np.nan), -np.inf)


def _strays(first: Sighting, moves: Sequence[complex], second: Sighting, stray_px: float) -> float:
    """How far these moves from the first sighting end from the second, where 1 is too far to be believed.

    A mask's end comes and goes along the axis as tissue hides the jaws, so only the way across it counts.
    """
    miss = second.anchor - first.anchor - sum(moves)
    if first.cover.direction and second.cover.direction:
        return abs((miss * second.cover.direction.conjugate()).imag) / (stray_px + second.cover.radius / 2)
    return abs(miss) / (stray_px + max(first.cover.radius, second.cover.radius))


def _one_reading(forwards: Step, backwards: Step) -> complex:
    """The mean of two readings that agree, or else the one that matched better."""
    mean = (forwards.move + backwards.move) / 2
    if abs(forwards.move - backwards.move) < AGREE_PX + AGREE_SHARE * abs(mean):
        return mean
    return forwards.move if forwards.match >= backwards.match else backwards.move


def _drawn_to(
    moves: Sequence[complex], ways: Sequence[Sequence[Step]], way: complex, sighting_sd_px: float
) -> list[complex]:
    """Doubtful moves, changed to add up more nearly to the `way` between their sightings.

    A move is doubtful as far as its two readings differ, and as far as it is long and matched badly.
    """
    differences = np.array([abs(one.move - other.move) for one, other in zip(*ways, strict=True)])
    matches = np.array([max(one.match, other.match) for one, other in zip(*ways, strict=True)])
    doubts = np.where(np.isnan(differences), np.abs(moves) / 2, differences / 2) + (1 - matches) * np.abs(moves) / 2
    miss = way - sum(moves)
    variance = doubts.sum() ** 2 + sighting_sd_px**2
    is_no_slip = 1 / (1 + abs(miss) ** 2 / (4 * variance))
    return list(moves + miss * is_no_slip * doubts * doubts.sum() / variance)


def joined(
    first: Sighting,
    forwards: Sequence[Step],
    second: Sighting,
    backwards: Sequence[Step],
    count: int,
    params: FollowParams,
) -> list[complex]:
    """The `count` moves from one sighting to the next, NaN where they are not known.

    `forwards` lead away from the first, and `backwards` away from the second. Either may stop short. Both count alike,
    so that a video played backwards gives the same path.
    """
    stray_px = params.stray_px
    ways = [
        [*forwards, *[UNKNOWN] * count][:count],
        [*(Step(-move, match) for move, match, _ in backwards), *[UNKNOWN] * count][count - 1 :: -1],
    ]
    together = [_one_reading(*readings) for readings in zip(*ways, strict=True)]
    whole = [moves for moves in ([step.move for step in way] for way in ways) if not np.isnan(sum(moves))]
    if not np.isnan(sum(together)):
        together = _drawn_to(together, ways, second.anchor - first.anchor, params.sighting_sd_px)
    if _strays(first, together, second, stray_px) < 1 or not whole:
        return together
    best = min(whole, key=lambda moves: _strays(first, moves, second, stray_px))
    if _strays(first, best, second, stray_px) < 1:
        return best
    if len(whole) == 2:  # Two ways that agree outweigh the sightings.
        return together if abs(sum(whole[0]) - sum(whole[1])) < stray_px else [UNKNOWN.move] * count
    return [step.move for step in min(ways, key=lambda way: -way.count(UNKNOWN))]
