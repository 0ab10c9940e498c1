"""Takes the camera's motion out of the tips' paths. Points are complex numbers, in diameters from the view's centre."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d, median_filter, uniform_filter1d
from scipy.optimize import least_squares, minimize
from scipy.signal import periodogram

from lapbench.data.boxes import BOX
from lapbench.motion.filters import low_pass, speed_of_noise
from lapbench.motion.scene import Scene
from lapbench.motion.settings import CorrectedParams
from lapbench.scene.shaft import tip_offsets

# The tip is followed if a shaft was found in this share of the looks, mostly within this many radians of one port.
SHAFT_SHARE, SHAFT_AGREES, FEWEST_WIDTHS = 0.25, 0.3, 3
NEAREST_PORT = 1.5
BREATH_HZ, BREATH_S = (0.15, 0.4), 12.0
# The camera's place is known from step to step only, so what changes more slowly than this is taken for drift.
DRIFT_S = 60.0
# A tool whose speed stays below this many times that of its box's jitter is at rest.
AT_REST = 1.5
# A step is the detector's leap, not the hand's, if it departs from its neighbours' median by this many diameters more
# than their length and the box's jitter. A real flick can be over in an eighth of a second, so only nearer ones tell.
LEAP, NEIGHBOURS_S = 0.01, 0.08
# A stretch this brief is more often a false box than a tool, and too short to smooth.
BRIEF_S = 0.35
FRAME_COLUMNS = ["frame", "number", "time_s", "turn", "shift", "breath", "sideways", "moved", "turned"]


def _breathing(shift: np.ndarray, step_s: float) -> np.ndarray:
    """The part of the tissue's shifts that keeps one rhythm in the range of a ventilator's."""
    hertz, power = periodogram(np.stack([shift.real, shift.imag]), 1 / step_s, nfft=4 * len(shift))
    band = (hertz > BREATH_HZ[0]) & (hertz < BREATH_HZ[1])
    if len(shift) * step_s < 2 * BREATH_S or not band.any():
        return np.zeros_like(shift)
    wave = np.exp(2j * np.pi * hertz[band][power.sum(0)[band].argmax()] * step_s * np.arange(len(shift)))
    waves = np.stack([wave, wave.conj()])
    return (gaussian_filter1d(shift / waves, BREATH_S / step_s) * waves).sum(0)


def _without_drift(steps: np.ndarray, step_s: float) -> np.ndarray:
    path = np.cumsum(steps - steps.mean()) if len(steps) * step_s > DRIFT_S else np.cumsum(steps)
    return path - uniform_filter1d(path, 1 + round(2 * DRIFT_S / step_s))


def _follow_shaft(rows: pd.DataFrame) -> pd.DataFrame:
    """One instrument's shaft in every frame, as the line to the port that its measured directions point at.

    If they point at no one port, they are not of a shaft, and all is NaN.
    """
    seen = rows[rows["angle"].notna()]
    if len(seen) < max(3, SHAFT_SHARE * rows["looked"].sum()):
        return rows.assign(angle=np.nan, shaft_px=np.nan)
    heading = np.exp(1j * seen["angle"]) / seen["turned"]
    usual = np.median(heading.to_numpy().real) + 1j * np.median(heading.to_numpy().imag)

    def towards(port: np.ndarray, centres: pd.Series) -> np.ndarray:
        """A port is a direction from the instrument's usual place, and a nearness, which is 0 if it is far away."""
        return np.exp(1j * port[0]) - port[1] * (centres.to_numpy() - middle)

    def misses(port: np.ndarray) -> np.ndarray:
        return np.angle(heading.to_numpy() / towards(port, seen["centre"]))

    middle, bounds = seen["centre"].mean(), ([-np.inf, 0], [np.inf, NEAREST_PORT])
    port = least_squares(misses, [np.angle(usual), 0.5], bounds=bounds, loss="cauchy", f_scale=SHAFT_AGREES / 3).x
    if (agrees := np.abs(misses(port)) < SHAFT_AGREES).mean() < 0.6:
        return rows.assign(angle=np.nan, shaft_px=np.nan)
    widths = seen[agrees].dropna(subset="shaft_px")
    smooth = widths["shaft_px"].rolling(9, center=True, min_periods=1).median()
    width = np.interp(rows["time_s"], widths["time_s"], smooth) if len(widths) >= FEWEST_WIDTHS else np.nan
    return rows.assign(angle=np.angle(towards(port, rows["centre"]) * rows["turned"]), shaft_px=width)


def _depth_and_breath(tips: pd.DataFrame, step_s: float, cutoff_hz: float) -> np.ndarray:
    """A tool is nearer than the tissue, so a sideways move of the camera shifts it more; and it need not follow the
    tissue's breathing. Returns how much of the two explains the most of the tips' motion.
    """
    every = max(1, round(1 / (4 * cutoff_hz * step_s)))
    steps = tips[["step", "sideways", "breath"]].groupby(np.arange(len(tips)) // every).sum().to_numpy()
    floor = 0.1 * np.abs(steps[:, 0]).mean() + 1e-9

    def length(shares: np.ndarray) -> float:
        return float(np.hypot(np.abs(steps[:, 0] - steps[:, 1:] @ shares), floor).mean() / floor)

    return minimize(length, [0, 0], bounds=[(0, 1), (-1, 0)]).x if len(tips) * step_s > 2 * BREATH_S else np.zeros(2)


def _without_leaps(steps: np.ndarray, step_s: float) -> np.ndarray:
    """One stretch's steps. Where they are too far apart to have neighbours, none can be told for a leap."""
    size = 1 + 2 * int(NEIGHBOURS_S / step_s + 0.1)
    usual = median_filter(steps.real, size, mode="mirror") + 1j * median_filter(steps.imag, size, mode="mirror")
    apart = np.abs(steps - usual)
    limit = LEAP + median_filter(np.abs(steps), size, mode="mirror") + 3 * np.median(apart)
    return np.where(apart > limit, usual, steps)


def _kinematics(rows: pd.DataFrame, step_s: float, params: CorrectedParams) -> pd.DataFrame:
    """One stretch on an even grid of times."""
    time_s = rows["time_s"].to_numpy()
    grid, dt = np.linspace(time_s[0], time_s[-1], max(2, 1 + round(np.ptp(time_s) / step_s)), retstep=True)
    raw = np.interp(grid, time_s, np.append(0, _without_leaps(rows["step"].to_numpy()[1:], step_s).cumsum()))
    path = low_pass(raw, dt, params.cutoff_hz)
    velocity = np.gradient(path, dt)
    # Below two samples in a period of the cut-off, jitter cannot be told from motion.
    jitter = 1.2 * np.median(np.abs(raw - path)) * speed_of_noise(dt, params.cutoff_hz) * (dt * params.cutoff_hz < 0.25)
    velocity *= uniform_filter1d(np.abs(velocity), 1 + round(1 / dt)) > AT_REST * jitter
    acceleration, lasts_s = np.gradient(velocity, dt), np.full(len(grid), dt)
    lasts_s[[0, -1]] /= 2
    nearest = rows.iloc[np.interp(grid, time_s, range(len(rows))).round().astype(int)]
    return nearest[["frame", "track", "tool", "stretch", "place", "angle", "shaft_px"]].assign(
        time_s=grid,
        lasts_s=lasts_s,
        heading=velocity,
        velocity=np.abs(velocity),
        acceleration=np.abs(acceleration),
        jerk=np.abs(np.gradient(acceleration, dt)),
    )


def stabilise(scene: Scene, step_s: float, params: CorrectedParams) -> pd.DataFrame:
    """Samples of each tip's own motion, in unbroken stretches in which the camera's is known."""
    frames, view = scene.frames.assign(number=range(len(scene.frames))), scene.view
    shift, turn = frames["shift"].fillna(0).to_numpy() / view.diameter, frames["turn"].fillna(1).to_numpy()
    breath = _breathing(shift, step_s)
    frames = frames.assign(shift=shift, breath=breath, sideways=shift - breath)
    frames = frames.assign(moved=_without_drift(shift, step_s), turned=np.exp(_without_drift(np.log(turn), step_s)))
    tips = (
        scene.boxes[["frame", "track", "tool", *BOX, "looked", "angle", "shaft_px"]]
        .merge(frames[FRAME_COLUMNS])
        .sort_values(["track", "frame"])
    )
    broken = (tips["track"].diff().fillna(1) != 0) | (tips["number"].diff() != 1) | tips["turn"].isna()
    tips = tips.assign(stretch=(broken | (tips["tool"] != tips["tool"].shift())).cumsum())
    tips = tips[tips.groupby("stretch")["stretch"].transform("size") > max(1, BRIEF_S / step_s)]
    if tips.empty:
        return tips
    corners = tips[BOX].to_numpy()
    centre = ((corners[:, :2] + corners[:, 2:]) / 2 - view.centre) @ [1, 1j] / view.diameter
    tips["centre"] = (centre - tips["moved"]) / tips["turned"]
    tips = pd.concat(_follow_shaft(rows) for _, rows in tips.groupby("track"))
    offsets = np.nan_to_num(tip_offsets(corners, tips["angle"].to_numpy())) @ [1, 1j] / view.diameter
    tip = pd.Series(centre + offsets, tips.index)
    goes_on = tips["stretch"].diff() == 0
    tips["step"] = tip - (tips["turn"] * tip.shift() + tips["shift"])
    tips[["step", "sideways", "breath"]] = tips[["step", "sideways", "breath"]].where(goes_on, 0)
    shares = _depth_and_breath(tips, step_s, params.cutoff_hz)
    tips["step"] -= tips[["sideways", "breath"]].to_numpy() @ shares
    tips["place"] = (tip - (1 + shares[0]) * tips["moved"]) / tips["turned"]
    return pd.concat((_kinematics(rows, step_s, params) for _, rows in tips.groupby("stretch")), ignore_index=True)
