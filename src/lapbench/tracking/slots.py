"""Tells apart instruments of one kind, by the likeliest assignment of their boxes over the whole operation.

A slot is one of those instruments. A piece is a series of boxes that surely show one of them, and is assigned whole.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.tracking.continuity import Habits, features_of, no_belief, observe
from lapbench.tracking.port_settings import PortParams

# A piece's velocity at each end is taken over this time.
_VELOCITY_S = 0.2
# Hypotheses count as one once they agree on this many of the latest pieces, and on each slot's last piece.
_DECIDED_AFTER = 5
_REFITS = 2


@dataclass(frozen=True)
class _Pieces:
    """One kind's boxes, as the search needs them."""

    features: np.ndarray
    time_s: np.ndarray
    samples: list[np.ndarray]
    """For each piece in order of its start, the rows of its first and last boxes, and of one just inside each."""
    step_s: float

    def fit(self, slots: np.ndarray, count: int) -> Habits:
        rows = np.concatenate(self.samples)
        slot_of_rows = np.repeat(slots, [len(sample) for sample in self.samples])
        return Habits.fit(self.features[rows], self.time_s[rows], slot_of_rows, count)


def _ends(rows: np.ndarray, step_s: float) -> np.ndarray:
    inside = min(len(rows) - 1, max(1, round(_VELOCITY_S / step_s)))
    return np.unique(rows[[0, inside, -1 - inside, -1]])


def _best_distinct(scores: np.ndarray, signatures: np.ndarray, most: int) -> np.ndarray:
    """The indices of up to `most` possible hypotheses, best first, no two of which have the same signature."""
    order = np.argsort(-scores, kind="stable")
    order = order[np.isfinite(scores[order])]
    _, first = np.unique(signatures[order], return_index=True)
    return order[np.sort(first)[:most]]


def _search(pieces: _Pieces, habits: Habits, port_scores: np.ndarray, params: PortParams) -> tuple[np.ndarray, float]:
    """A beam search for each piece's slot. Also returns the log likelihood. `port_scores` is (pieces, slots)."""
    count, feature_count = habits.means.shape
    slot_numbers = np.arange(count)
    slot_hashes = np.random.default_rng(0).integers(2**20, 2**36, count)
    # Each of these has one entry for each hypothesis.
    scores = np.zeros(1)
    beliefs = no_belief(1, count, feature_count)
    last_seen_s = np.full((1, count), pieces.time_s.min() - 1e6)
    last_piece = np.full((1, count), -1)
    recent_choices = np.zeros(1, int)

    steps = []
    for piece, rows in enumerate(pieces.samples):
        times_s = pieces.time_s[rows]
        gaps_s = times_s[0] - last_seen_s
        gains = port_scores[piece] + np.where(gaps_s < params.missed_s + 1.5 * pieces.step_s, params.stay_bonus, 0)
        updated = beliefs
        for row, gap_s in zip(rows, [gaps_s.clip(0)[..., None], *np.diff(times_s)], strict=True):
            values = (pieces.features[row] - habits.means) / habits.spreads
            updated, fit = observe(updated, gap_s, values, habits.memory_s, habits.noise_share)
            # Now and then a hand or the camera jumps, and the box might be anywhere that its instrument goes.
            after_jump = np.log(params.jump_share) - np.square(values).sum(-1) / 2
            gains = gains + np.logaddexp(fit.sum(-1), after_jump)
        totals = np.where(gaps_s > 0, scores[:, None] + gains, -np.inf).ravel()  # A slot in view is taken.

        choices = (recent_choices[:, None] * count + slot_numbers) % count**_DECIDED_AFTER
        signatures = choices + (last_piece @ slot_hashes)[:, None] + (piece - last_piece) * slot_hashes
        kept = _best_distinct(totals, signatures.ravel(), params.hypotheses)
        parents, slots = np.divmod(kept, count)
        steps.append((parents, slots))

        chosen = (np.arange(len(kept)), slots)
        scores = totals[kept]
        recent_choices = choices[parents, slots]
        beliefs = beliefs[:, parents]
        beliefs[:, *chosen] = updated[:, parents, slots]
        last_seen_s = last_seen_s[parents]
        last_seen_s[chosen] = times_s[-1]
        last_piece = last_piece[parents]
        last_piece[chosen] = piece

    path = []
    hypothesis = 0
    for parents, slots in reversed(steps):
        path.append(slots[hypothesis])
        hypothesis = parents[hypothesis]
    sample_count = sum(len(rows) for rows in pieces.samples)
    return np.array(path[::-1]), float(scores[0] - sample_count * np.log(habits.spreads).sum())


def _refine(
    pieces: _Pieces, first_scores: np.ndarray, later_scores: np.ndarray, params: PortParams
) -> tuple[np.ndarray, float]:
    """Searches, learns the instruments' habits from the result, and searches again."""
    count = first_scores.shape[1]
    slots, fit = _search(pieces, Habits.before_fitting(pieces.features, count), first_scores, params)
    for _ in range(_REFITS):
        before = slots
        slots, fit = _search(pieces, pieces.fit(slots, count), later_scores, params)
        if np.array_equal(slots, before):
            break
    return slots, fit


def assign_slots(
    boxes: pd.DataFrame, port_scores: np.ndarray, shafts_seen: bool, step_s: float, params: PortParams
) -> np.ndarray:
    """Each box's slot. `port_scores` is the (boxes, slots) log likelihood that each slot's port gives each box.

    `boxes` are in order of frame and have a `piece`. No more pieces than there are slots may overlap in time.
    """
    piece_of_rows = pd.factorize(boxes["piece"])[0]
    rows_by_piece = pd.Series(piece_of_rows).groupby(piece_of_rows).indices
    samples = [_ends(rows_by_piece[piece], step_s) for piece in range(len(rows_by_piece))]
    pieces = _Pieces(features_of(boxes), boxes["time_s"].to_numpy(float), samples, step_s)
    by_piece = pd.DataFrame(port_scores).groupby(piece_of_rows).sum().to_numpy()
    if shafts_seen:
        slots, _ = _refine(pieces, by_piece, by_piece, params)
        return slots[piece_of_rows]
    # A box's place says that the left one came from the left, which is false after two have crossed. So it gives only
    # a first guess, and that guess must explain the boxes better than one from their motion alone.
    nothing = np.zeros_like(by_piece)
    guesses = [_refine(pieces, first_scores, nothing, params) for first_scores in (by_piece, nothing)]
    slots, _ = max(guesses, key=lambda guess: guess[1])
    return slots[piece_of_rows]
