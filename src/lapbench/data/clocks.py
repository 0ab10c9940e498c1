"""Holds the times and frame numbers that tables give against the video's own."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import Problems, UserError, some
from lapbench.data.boxes import looked_at
from lapbench.video.recordings import Recording

# A table's time may be rounded to a tenth of a second, and count 29.97 frames a second as 30.
TIME_SLACK_S = 0.051
RATE_SLACK = 0.0015
X_COLUMNS = ["x1", "x2", "tip_x", "step_x"]


def frame_times_s(frames: pd.Series, recording: Recording, labels: Path) -> pd.Series:
    """When a recording shows each of these frames; NaN for one that damage has cost."""
    if recording.stills:
        return frames / recording.stills_fps
    times_s = recording.timing().times_s
    if frames.max() >= len(times_s):
        raise UserError(
            f"{labels}: names frame {frames.max()}, but {recording.path} has only frames 0 to {len(times_s) - 1}"
        )
    return pd.Series(times_s[frames.to_numpy(int)], frames.index)


def _check_times(rows: pd.DataFrame, recording: Recording, labels: Path) -> None:
    frames = looked_at(rows)
    if recording.stills:  # Stills have no clock of their own.
        absent = sorted(set(frames["frame"]) - set(recording.stills))
        if absent:
            raise UserError(f"{labels}: case {rows['case'].iloc[0]} has boxes but no image for frame {some(absent)}")
        return
    video_s = frame_times_s(frames["frame"], recording, labels)
    excess_s = (frames["time_s"] - video_s).abs() - TIME_SLACK_S - RATE_SLACK * video_s
    if (excess_s > 0).any():
        worst = excess_s.idxmax()
        raise UserError(
            f"{labels}: frame {frames.at[worst, 'frame']} is at {frames.at[worst, 'time_s']:.2f} s there, but at "
            f"{video_s[worst]:.2f} s in {recording.path}. The table was made for another frame rate or another video"
        )


def in_shown_pixels(rows: pd.DataFrame, recording: Recording, labels: Path) -> pd.DataFrame:
    """One case's boxes in the pixels that lapbench sees. Many tools draw on stored ones that are not square."""
    width, height = recording.size()
    stated = set(rows[["width", "height"]].itertuples(index=False, name=None))
    if stated == {(width, height)}:
        return rows
    stored_width, stored_height = recording.stored_size()
    # Making pixels square changes the width alone; a turned video has another height.
    if stated != {(stored_width, stored_height)} or stored_height != height:
        other_width, other_height = min(stated - {(width, height)})
        case = rows["case"].iloc[0]
        raise UserError(f"{labels}: case {case} is {width}×{height} pixels, not {other_width}×{other_height}")
    scaled = {name: rows[name] * width / stored_width for name in X_COLUMNS if name in rows}
    return rows.assign(width=width, **scaled)


def held_against(table: pd.DataFrame, footage: Mapping[str, Recording], labels: Path) -> pd.DataFrame:
    """A box table in the footage's pixels. Refuses one whose frames, times or size are not the footage's."""
    problems = Problems()
    cases = []
    for case, rows in table.groupby("case", sort=False):
        with problems.gather():
            if case in footage:
                _check_times(rows, footage[case], labels)
            cases.append(in_shown_pixels(rows, footage[case], labels) if case in footage else rows)
    problems.raise_any()
    return pd.concat(cases).loc[table.index] if cases else table


def last_frame_s(times_s: np.ndarray) -> float | None:
    """The time of a video's last frame; None for stills, which have no times."""
    return float(np.nanmax(times_s)) if len(times_s) else None
