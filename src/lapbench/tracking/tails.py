"""How far an instrument is believed before its first sighting and after its last, where only the pixels show it.

A detector misses an instrument on its way in or out, which is when it is fastest. But points that have lost their
instrument go on to follow the tissue. Lengths are in pixels at working size, and points are complex numbers x + iy.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile

import numpy as np

from lapbench.scene.view import is_set
from lapbench.tracking.joining import Step
from lapbench.tracking.sightings import Sighting

# On its way out, an instrument goes at least this far towards its port.
LEAST_EXIT_PX = 10
# Points plainly show an instrument while they match this well, and move this differently from the tissue.
GOOD_MATCH = 0.5
OWN_MOVE_PX = 1.0


def _is_own(step: Step) -> bool:
    return abs(step.move - step.of_tissue) > OWN_MOVE_PX


def _until_still(steps: Iterable[Step], lead: int) -> list[Step]:
    """Reads no further than more than `lead` steps in a row that go with the tissue."""
    taken = []
    still = 0
    for step in steps:
        taken.append(step)
        still = 0 if _is_own(step) else still + 1
        if still > lead:
            break
    return taken


def _way_out(sighting: Sighting, steps: Sequence[Step], lit: np.ndarray, leaving: int) -> list[complex] | None:
    """A blurred tip is soon lost at the rim, so the last move that heads there is kept up. None if the tip stays."""
    moves = np.array([step.move for step in steps], complex)
    outwards = ((moves - [step.of_tissue for step in steps]) * sighting.cover.direction.conjugate()).real
    places = sighting.anchor + np.cumsum(moves)
    is_leaving = (np.cumsum(outwards) > LEAST_EXIT_PX) & (outwards > 0) & ~is_set(lit, places + leaving * moves)
    if not is_leaving.any():
        return None
    last = np.flatnonzero(is_leaving)[-1]
    in_view = is_set(lit, places[last] + moves[last] * np.arange(1, leaving + 1))
    return [*moves[: last + 1], *[moves[last]] * int(in_view.argmin())]


def believed_tail(
    sighting: Sighting, readings: Iterable[Iterable[Step]], lit: np.ndarray, lead: int, leaving: int
) -> list[complex]:
    """The moves that lead away from a sighting, given one or more readings of them.

    A reading counts whole if it comes within `leaving` frames of the rim of the (height, width) mask `lit`. If none
    does, the first counts for `lead` frames, or for as long as it plainly shows an instrument.
    """
    tried = []
    for reading in readings:
        tried.append(_until_still(reading, lead))
        way_out = _way_out(sighting, tried[-1], lit, leaving)
        if way_out:
            return way_out
    matching = takewhile(lambda step: step.match > GOOD_MATCH, tried[0])
    plain = max((count for count, step in enumerate(matching, 1) if _is_own(step)), default=0)
    return [step.move for step in tried[0][: max(lead, plain)]]
