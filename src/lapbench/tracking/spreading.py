"""Spreads a box that a person drew in one frame over the frames around it."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.data.boxes import BOX
from lapbench.scene.view import WORKING_HEIGHT, lit_mask, outline, working_size
from lapbench.tracking.alignment import WorkingFrame, align, pick_patch
from lapbench.tracking.follow_settings import AlignParams
from lapbench.tracking.sightings import from_box
from lapbench.video.recordings import Recording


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


def spread(recording: Recording, frame: int, box: np.ndarray, seconds: float, params: AlignParams) -> pd.DataFrame:
    """`frame`, `time_s` and the corners of the (4,) box, up to `seconds` before and after the frame with that index."""
    marked = next(recording.frames_at([frame]), None)
    if marked is None:
        raise UserError(f"{recording.path}: frame {frame} is lost to damage")
    size = working_size(marked.size)
    scale = WORKING_HEIGHT / min(marked.size)
    lit = lit_mask(size[::-1], outline(marked.resized(size)), 3)
    times_s = {}
    pictures = []
    for each in recording.every_frame():
        if each.time_s > marked.time_s + seconds:
            break
        if each.index == frame or (each.time_s >= marked.time_s - seconds and recording.counts(each)):
            times_s[each.index] = each.time_s
            pictures.append(WorkingFrame(each.resized(size), lit))
    at = list(times_s).index(frame)
    earlier = _shifts(pictures[at::-1], box * scale - 0.5, params)
    later = _shifts(pictures[at:], box * scale - 0.5, params)
    shifts = np.array([*earlier[::-1], 0, *later]) / scale
    corners = (box + np.column_stack([shifts.real, shifts.imag] * 2)).clip(0, marked.size * 2)
    rows = pd.DataFrame({"frame": times_s.keys(), "time_s": times_s.values()})[at - len(earlier) : at + len(later) + 1]
    return rows.assign(**dict(zip(BOX, corners.T, strict=True))).reset_index(drop=True)
