"""Whether a picture shows anything to measure: the inside of the body, or else why not. It needs no network."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from lapbench.core.opencv import cv2, resize
from lapbench.core.params import Fraction, Section
from lapbench.scene.view import lit_mask, outline

THUMBNAIL_HEIGHT = 60
# Grey levels. Colours below the first are mostly noise, and a picture that varies less than the second is blank.
DIM = 30
FLAT = 2.0


class Status(StrEnum):
    """Only `INSIDE` is measured."""

    INSIDE = "inside"
    OUTSIDE = "outside"
    TROCAR = "trocar"
    NO_SIGNAL = "no_signal"
    FROZEN = "frozen"


class StatusParams(Section):
    """The `status` section of params.yaml."""

    least_lit: Fraction
    tissue_redness: Fraction
    least_tissue: Fraction
    most_drapes: Fraction
    trocar_wall: Fraction
    trocar_roundness: Fraction
    body_share: Fraction
    vote_s: NonNegativeFloat
    glimpse_s: NonNegativeFloat
    frozen_s: PositiveFloat
    frozen_change: NonNegativeFloat


@dataclass(frozen=True)
class Look:
    """What one picture shows, taken alone."""

    status: Status
    tissue_share: float
    """Of the lit part of the view."""


def _in_trocar(thumbnail: np.ndarray, view: np.ndarray, redness: np.ndarray, params: StatusParams) -> bool:
    """From inside a trocar, a pale and smooth wall runs round the rim of the view, about a round opening."""
    brightness = thumbnail.max(-1)
    pale = (redness < 2 * params.tissue_redness) & (brightness > 2 * DIM)
    rows, columns = np.nonzero(view)
    from_centre = np.hypot(rows - rows.mean(), columns - columns.mean())
    rim = from_centre > 0.75 * np.quantile(from_centre, 0.99)
    roughness = np.abs(cv2.Laplacian(brightness, cv2.CV_32F)) / (brightness + 1.0)
    wall = pale & (roughness < 0.12)
    if wall[rows[rim], columns[rim]].mean() < params.trocar_wall:
        return False
    opening = cv2.morphologyEx((view & ~wall).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(opening, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return False
    largest = max(contours, key=cv2.contourArea)
    area = cv2.contourArea(largest)
    circle = np.pi * cv2.minEnclosingCircle(largest)[1] ** 2
    return area > 0.03 * len(rows) and area > params.trocar_roundness * circle


def look_at(image: np.ndarray, params: StatusParams) -> Look:
    """Judges one (height, width, 3) uint8 RGB picture of any size. It cannot tell that a picture is frozen."""
    thumbnail = resize(image, (round(THUMBNAIL_HEIGHT * image.shape[1] / image.shape[0]), THUMBNAIL_HEIGHT))
    view = lit_mask(thumbnail.shape[:2], outline(thumbnail), 2) > 0
    brightness = thumbnail.max(-1)
    lit = view & (brightness > DIM)
    if view.mean() < params.least_lit or not lit.any():
        return Look(Status.NO_SIGNAL, 0.0)
    red, green, blue = np.moveaxis(thumbnail.astype(np.float32), -1, 0)
    redness = (red - np.maximum(green, blue)) / (brightness + 1.0)
    tissue_share = float((redness[lit] > params.tissue_redness).mean())
    drapes_share = float((redness[lit] < -4 * params.tissue_redness).mean())
    if tissue_share < params.least_tissue and brightness[view].std() < FLAT:
        return Look(Status.NO_SIGNAL, tissue_share)
    if _in_trocar(thumbnail, view, redness, params):
        return Look(Status.TROCAR, tissue_share)
    if tissue_share < params.least_tissue or drapes_share > params.most_drapes:
        return Look(Status.OUTSIDE, tissue_share)
    return Look(Status.INSIDE, tissue_share)


def _runs(flags: np.ndarray) -> np.ndarray:
    """(runs, 2): where each run of true flags starts, and where it has ended."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _without_glimpses(times_s: np.ndarray, statuses: np.ndarray, glimpse_s: float) -> np.ndarray:
    """A scope that is in the trocar just before and just after a brief spell has not come out of it."""
    for start, end in _runs(statuses == Status.INSIDE):
        around = [*statuses[:start][-1:], *statuses[end:][:1]]
        if set(around) == {Status.TROCAR} and times_s[end - 1] - times_s[start] < glimpse_s:
            statuses[start:end] = Status.TROCAR.value
    return statuses


def settle(times_s: np.ndarray, looks: list[Look], params: StatusParams) -> np.ndarray:
    """The (n,) status of a whole recording's pictures, given their (n,) increasing times.

    A recording that hardly ever shows tissue is of a box trainer, where colour does not say what is outside. Single
    pictures are outvoted by their neighbours within `vote_s`.
    """
    statuses = np.array([look.status.value for look in looks], object)
    of_a_body = np.array([look.tissue_share > 0.5 or look.status == Status.TROCAR for look in looks])
    has_signal = statuses != Status.NO_SIGNAL
    if of_a_body.sum() < params.body_share * has_signal.sum():
        statuses[has_signal] = Status.INSIDE.value
    names = np.array([status.value for status in Status], object)
    counts = np.vstack([np.zeros(len(names)), (statuses[:, None] == names).cumsum(0)])
    first = np.searchsorted(times_s, times_s - params.vote_s)
    last = np.searchsorted(times_s, times_s + params.vote_s, "right")
    votes = counts[last] - counts[first] + 0.5 * (statuses[:, None] == names)
    return _without_glimpses(times_s, np.where(has_signal, names[votes.argmax(1)], statuses), params.glimpse_s)


def picture_change(before: np.ndarray, after: np.ndarray) -> float:
    """The largest change in grey levels between two uint8 pictures, averaged over whole cells of 8 × 8 pixels."""
    rows, columns = (max(1, length // 8) for length in before.shape[:2])
    change = cv2.absdiff(before, after)[: 8 * rows, : 8 * columns]
    return float(cv2.resize(change, (columns, rows), interpolation=cv2.INTER_AREA).max())


def frozen_spells(times_s: np.ndarray, changes: np.ndarray, params: StatusParams) -> list[slice]:
    """The spells in which the picture stands still, given each frame's `picture_change` since the frame before.

    An encoder refreshes even a frozen picture now and then, so a lone small change does not end a spell.
    """
    still = changes <= params.frozen_change
    still[1:-1] |= still[:-2] & still[2:] & (changes[1:-1] <= 4 * params.frozen_change)
    return [
        slice(start, end)
        for start, end in _runs(still)
        if times_s[end - 1] - times_s[max(start - 1, 0)] >= params.frozen_s
    ]
