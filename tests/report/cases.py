"""Cases with known figures, for the pages and the review."""

import numpy as np
import pandas as pd

import lapbench
from lapbench.analysis.views import figures_of
from lapbench.core.opencv import cv2
from lapbench.data.boxes import write_boxes
from lapbench.report.glossary import CORRECTED
from lapbench.report.summary import CaseSummary
from tests.builders import box_table, write_video

T = np.arange(200) / 10


def between(start_s, end_s, values):
    return np.where((start_s <= T) & (end_s > T), values, np.nan)


def faulty_tracks():
    """20 s. A hook goes right at 10 px/s, but is tracks 1 and 2. Track 3 is two graspers, and track 4 is false."""
    return box_table(
        T,
        ("hook", 1, between(0, 10, 100 + 10 * T), 100 + 0 * T),
        ("scissors", 2, between(10, 20, 100 + 10 * T), 100 + 0 * T),
        ("grasper", 3, np.where(T < 8, 100, 700), 400 + 0 * T),
        ("clipper", 4, between(5, 5.3, 600), 100 + 0 * T),
    )


def film(path, times_s, **options):
    """Tissue that stands still, under a light that flickers, so that the picture is not frozen."""
    texture = cv2.resize(np.random.default_rng(0).integers(60, 200, (60, 107, 1), "u1"), (854, 480))
    tissue = np.dstack([texture, texture // 3, texture // 3])
    images = [tissue + np.uint8(6 * (number % 3)) for number in range(len(times_s))]
    return write_video(path, times_s, images, rate=10, **options)


def analysed(folder, tracks, **options):
    """The folder `out`, with the pages of these tracks."""
    write_boxes(folder / "tracks.csv", tracks)
    lapbench.apm(folder / "tracks.csv", out=folder / "out", **options)
    return folder / "out"


def corrected_apms(duration_s=600.0, fps=10.0, **values):
    """One case's entry of apm.json, with two graspers."""
    figures = dict.fromkeys(CORRECTED, 0.268) | {"movements": 100, "withheld": {}} | values
    grasper = figures | {"tool": "grasper", "measured_share": 0.9}
    pixel = dict.fromkeys(("path_length", "velocity", "acceleration", "jerk", "working_area", "total_path"), 12345.6)
    return {
        "pixel": pixel,
        "duration_s": duration_s,
        "tools": {"grasper": pixel | {"time_in_view_s": duration_s}},
        "corrected": figures | {"instruments": {"1": grasper, "2": grasper}, "errors": {"total_path_mm": 0.1}},
        "corrected_reason": None,
        "coverage": {"measured_share": 0.94, "camera_unknown_s": 0.0, "outside_s": 0.0, "left_out_s": {}},
        "tool_changes": 0,
        "fps": fps,
        "followed_fps": 25.0,
        "width": 854,
        "height": 480,
        "left_out_s": 0.0,
        "phases": {},
        "synthetic": True,
    }


def summary(name, distrust=None, phases=None, **values):
    apms = corrected_apms(**values)
    return CaseSummary(name, apms, np.eye(9, 16), distrust, figures=figures_of(apms), phases=phases or {})


def cases_table(names, surgeons, **more):
    dates = pd.date_range("2024-01-01", periods=len(names))
    return pd.DataFrame({"case": names, "surgeon": surgeons, "date": dates, **more})
