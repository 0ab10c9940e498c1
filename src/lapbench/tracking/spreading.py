"""Spreads the boxes that a person drew in one frame over the frames around it."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lapbench.data.boxes import BOX
from lapbench.scene.view import WORKING_HEIGHT, lit_mask, outline, working_size
from lapbench.tracking.alignment import WorkingFrame, align, pick_patch
from lapbench.tracking.follow_settings import AlignParams
from lapbench.tracking.sightings import from_box
from lapbench.video.frames import Frame


def _shifts(pictures: Sequence[WorkingFrame], box: np.ndarray, params: AlignParams) -> list[complex]:
    """How far a box of the first picture has moved in each later one, for as long as it is followed."""
    sighting = from_box(pictures[0], box, 0)
    patch = pick_patch(pictures[0], sighting.pixels, sighting.anchor, params)
    shifts = []
    for before, after in itertools.pairwise(pictures):
        found = align(before, after, patch, params)
        if found is None:
            break
        patch = found
        shifts.append(patch.tip - sighting.anchor)
    return shifts


def spread(frames: Iterable[Frame], marked: Frame, boxes: np.ndarray, params: AlignParams) -> list[pd.DataFrame]:
    """For each of the (n, 4) boxes on the frame `marked`: `frame`, `time_s` and its corners, as far as it is followed.

    `frames` are those to follow it over, in order, with the marked one.
    """
    size = working_size(marked.size)
    scale = WORKING_HEIGHT / min(marked.size)
    lit = lit_mask(size[::-1], outline(marked.resized(size)), 3)
    times_s = {}
    pictures = []
    for frame in frames:
        times_s[frame.index] = frame.time_s
        pictures.append(WorkingFrame(frame.resized(size), lit))
    clock = pd.DataFrame({"frame": times_s.keys(), "time_s": times_s.values()})
    at = list(times_s).index(marked.index)
    tables = []
    for box in boxes:
        earlier = _shifts(pictures[at::-1], box * scale - 0.5, params)
        later = _shifts(pictures[at:], box * scale - 0.5, params)
        shifts = np.array([*earlier[::-1], 0, *later]) / scale
        corners = (box + np.column_stack([shifts.real, shifts.imag] * 2)).clip(0, marked.size * 2)
        rows = clock[at - len(earlier) : at + len(later) + 1].reset_index(drop=True)
        tables.append(rows.assign(**dict(zip(BOX, corners.T, strict=True))))
    return tables
