"""From tracks to each tip's own steps, with the camera's motion taken out, and to the time that each step covers.

Points are complex numbers, in diameters of the view from its centre.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from lapbench.data.boxes import BOX, present
from lapbench.motion.scene import Scene
from lapbench.motion.settings import CorrectedParams

# The camera's place is known from step to step only, so what changes more slowly than this is taken for drift.
DRIFT_S = 60.0
# The camera's motion is joined up over at most this many frames.
MOST_FRAMES = 64
# No instrument leaves the view and comes back in less time than this.
QUICKEST_RETURN_S = 0.7
# A tip whose last step would take it to the rim within this time is on its way out.
HEADING_S = 0.3
# Within a few frames, a hand's speed grows by at most this factor.
MOST_SPEEDING = 2


def _without_drift(steps: np.ndarray, step_s: float) -> np.ndarray:
    path = np.cumsum(steps - steps.mean()) if len(steps) * step_s > DRIFT_S else np.cumsum(steps)
    return path - uniform_filter1d(path, 1 + round(2 * DRIFT_S / step_s))


def _carried(points: np.ndarray, start: np.ndarray, end: np.ndarray, turn: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Where the camera's motion alone takes each point from frame number `start` to `end`. NaN if that is not known."""
    points = np.where((start < end) & (end - start <= MOST_FRAMES), points, np.nan)
    moving = np.flatnonzero(~np.isnan(points))
    for ahead in range(1, MOST_FRAMES + 1):
        moving = moving[start[moving] + ahead <= end[moving]]
        points[moving] = turn[start[moving] + ahead] * points[moving] + shift[start[moving] + ahead]
    return points


def _tips(tracks: pd.DataFrame, scene: Scene, frames: pd.DataFrame) -> pd.DataFrame:
    """The rows that count, by track and time, with the complex `tip`, and `step` in the picture where it is given.

    `depth_ahead` and `depth_behind` say how far inside the view the tip is heading, and has come from.
    """
    rows = present(tracks).dropna(subset="track")
    size = tuple(tracks[["width", "height"]].iloc[0])
    given = rows.reindex(columns=["tip_x", "tip_y", "step_x", "step_y", "shaft_px", "shaft_deg"]).astype(float)
    tips = (given["tip_x"] + 1j * given["tip_y"]).to_numpy()
    tips = np.where(np.isnan(tips), rows[BOX].to_numpy(float) @ [0.5, 0.5j, 0.5, 0.5j], tips)
    steps = (given["step_x"] + 1j * given["step_y"]).to_numpy()
    heading_frames = max(1, round(HEADING_S / np.median(np.diff(frames["time_s"]))))
    onwards = np.nan_to_num(steps) * heading_frames
    rows = rows[["frame", "track", "tool"]].assign(
        tip=(tips - scene.view.centre) / scene.view.diameter,
        depth_ahead=np.minimum(scene.view.depth(tips, size), scene.view.depth(tips + onwards, size)),
        depth_behind=np.minimum(scene.view.depth(tips, size), scene.view.depth(tips - onwards, size)),
        step=steps / scene.view.diameter,
        shaft=given["shaft_px"] / scene.view.diameter,
        angle=np.radians(given["shaft_deg"]),
    )
    counted = frames.assign(number=range(len(frames))).loc[frames["counts"], ["frame", "number", "time_s", "spell"]]
    rows = rows.astype({"track": int}).merge(counted).sort_values(["track", "frame"], ignore_index=True)
    for column, order in (("depth_ahead", 1), ("depth_behind", -1)):  # A quick exit is often lost in its last frames.
        least = rows[::order].groupby("track")[column].rolling(heading_frames, min_periods=1).min()
        rows[column] = least.droplevel("track")
    return rows


def _time_until_renamed(rows: pd.DataFrame, params: CorrectedParams) -> pd.Series:
    """For the first row of a track that appears in mid-view, the time since a track of its kind vanished there."""
    starts = rows.groupby("track").head(1).query("depth_behind > @params.rim").reset_index().sort_values("time_s")
    ends = rows.groupby("track").tail(1).query("depth_ahead > @params.rim").sort_values("time_s")
    ends = ends[["time_s", "tool", "spell"]].assign(end_s=ends["time_s"])
    pairs = pd.merge_asof(
        starts, ends, on="time_s", by=["tool", "spell"], tolerance=params.unseen_s, allow_exact_matches=False
    )
    return (pairs["time_s"] - pairs["end_s"]).set_axis(pairs["index"]).dropna()


def own_steps(tracks: pd.DataFrame, scene: Scene, frames: pd.DataFrame, params: CorrectedParams) -> pd.DataFrame:
    """A row for each tip in each frame that counts, by track and time.

    `frames` are the scene's, with `counts`, and with `spell`, which numbers the unbroken runs of those that do. The
    result has `frame`, `time_s`, `track`, `tool`, `shaft` (its width, in diameters), `angle` and:

    - `step`, the tip's own motion since the row before, or NaN where that was not measured
    - `there_s`, the time since that row for which the instrument was in view, measured or not
    - `place`, where the tip would be under a camera that held still
    - `from_pixels`, whether the track's steps come from pixels and not from jittering positions
    """
    rows = _tips(tracks, scene, frames)
    turn = scene.frames["turn"].to_numpy()
    shift = scene.frames["shift"].to_numpy() / scene.view.diameter
    times_s = frames["time_s"].to_numpy()
    frame_s = float(np.median(np.diff(times_s)))
    tips = rows["tip"].to_numpy()
    numbers = rows["number"].to_numpy()
    goes_on = (rows["track"].diff() == 0) & (rows["spell"].diff() == 0)
    gap_s = rows["time_s"].diff().where(goes_on)
    usual_s = gap_s.groupby(rows["track"]).transform("quantile", 0.25)
    from_pixels = rows["step"].notna().groupby(rows["track"]).transform("any")
    # Steps from the pixels are given frame by frame, so a longer gap in them is time in which the tip was lost.
    bridge_s = np.where(from_pixels, 0.3 * params.bridge_s, np.maximum(params.bridge_s, 1.5 * usual_s))
    is_followed = rows["step"].notna() & (rows["number"].diff() == 1)
    before = np.where(is_followed, tips - rows["step"], np.roll(tips, 1))
    steps = tips - _carried(before, np.roll(numbers, 1), numbers, turn, shift)
    # Across such a gap the tip is placed anew, so a way that is much quicker than the steps beside it is no motion.
    speeds = np.abs(steps) / gap_s
    beside = speeds.where(is_followed).rolling(5, center=True, min_periods=1).max()
    is_leap = from_pixels & ~(speeds <= MOST_SPEEDING * beside + params.idle_speed)
    is_measured = goes_on & (is_followed | ((gap_s <= bridge_s) & ~is_leap))
    # An instrument that is lost in mid-view and found there again has not left, nor has one across lost frames.
    depth = np.minimum(rows["depth_ahead"].shift(), rows["depth_behind"])
    stays = (gap_s <= params.unseen_s) & (depth > params.rim)
    is_there = is_measured | stays | (gap_s <= QUICKEST_RETURN_S) | (rows["number"].diff() == 1)
    there_s = gap_s.where(is_there).fillna(_time_until_renamed(rows, params)).fillna(0.0)
    moved = _without_drift(np.nan_to_num(shift), frame_s)
    turned = np.exp(_without_drift(np.log(np.where(np.isnan(turn), 1, turn)), frame_s))
    return rows[["frame", "time_s", "track", "tool", "shaft", "angle"]].assign(
        step=np.where(is_measured, steps, np.nan),
        there_s=there_s,
        place=(tips - moved[numbers]) / turned[numbers],
        from_pixels=from_pixels,
    )
