"""The operations behind the command line. Each imports what it needs when called, so that light ones start fast.

A mistake in the input raises `lapbench.UserError`.
"""

from lapbench.api.data import check, convert
from lapbench.api.footage import analyze, export, read_frames
from lapbench.api.grades import activity, score_grades, watch
from lapbench.api.instruments import apm, detect, track
from lapbench.api.reviews import labels, review
from lapbench.api.scores import score_boxes, score_tracks
from lapbench.api.studies import experiments, init, prune

__all__ = [
    "activity",
    "analyze",
    "apm",
    "check",
    "convert",
    "detect",
    "experiments",
    "export",
    "init",
    "labels",
    "prune",
    "read_frames",
    "review",
    "score_boxes",
    "score_grades",
    "score_tracks",
    "track",
    "watch",
]
