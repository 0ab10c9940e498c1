"""APMs of the tips' own motion, in diameters of the field of view. What cannot be supported is withheld, with why."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from lapbench.motion.scene import Scene
from lapbench.motion.settings import CorrectedParams
from lapbench.motion.smoothness import log_dimensionless_jerk, sparc
from lapbench.motion.stabilise import stabilise

RATES = ("velocity", "acceleration", "jerk")
MOVEMENT = ("economy", "sparc", "ldlj")
BY_TIME_IN_VIEW = ("path_length", *RATES, "working_area", "path_length_mm", "depth_mm", "shaft_spread_deg")
LEAST_FPS = dict.fromkeys(("idle_s", "idle_share", "movements", "economy", "bimanual"), 4) | dict.fromkeys(
    ("acceleration", "jerk", "sparc", "ldlj"), 10
)
TOGETHER_S = 10.0
NO_SHAFT = "the shaft could be measured in under half of the time"
LACKING = {
    **dict.fromkeys(("path_length_mm", "total_path_mm", "depth_mm", "shaft_angle_deg", "shaft_spread_deg"), NO_SHAFT),
    **dict.fromkeys(MOVEMENT, "there was no movement"),
    "bimanual": f"no two instruments were in view and moving for {TOGETHER_S:g} s",
}

Values = dict[str, Any]


def _movements(samples: pd.DataFrame) -> pd.DataFrame:
    """A row for each movement: its chord and path, and its smoothness where it has the samples for that."""
    heading, lasts_s = samples["heading"].to_numpy(), samples["lasts_s"].to_numpy()
    rows = []
    for number, at in samples.groupby("movement").indices.items():
        speed, step_s = np.abs(heading[at]), lasts_s[at].max()
        smoothness = (sparc(speed, step_s), log_dimensionless_jerk(speed, step_s)) if len(at) > 4 else (np.nan,) * 2
        rows.append((number, abs(heading[at] @ lasts_s[at]), speed @ lasts_s[at], *smoothness))
    return pd.DataFrame(rows, columns=["movement", "chord", "path", "sparc", "ldlj"], dtype=float).set_index("movement")


def _bimanual(samples: pd.DataFrame, step_s: float) -> float:
    """The correlation of two instruments' speeds while both are in view, averaged over the pairs by that time."""
    speeds = [
        own.groupby("frame")["velocity"].mean()
        for _, own in samples.groupby("track")
        if own["lasts_s"].sum() > TOGETHER_S
    ]
    pairs = [pd.concat(pair, axis=1, join="inner") for pair in combinations(speeds, 2)]
    pairs = [both for both in pairs if len(both) * step_s >= TOGETHER_S and both.std().all()]
    return (
        float(np.average([both.corr().iloc[0, 1] for both in pairs], weights=list(map(len, pairs))))
        if pairs
        else np.nan
    )


@dataclass(frozen=True)
class Motion:
    """One case's tips, from which any part of it can be summed up."""

    scene: Scene
    samples: pd.DataFrame
    movements: pd.DataFrame
    step_s: float
    params: CorrectedParams

    @classmethod
    def of(cls, scene: Scene, step_s: float, params: CorrectedParams) -> "Motion | None":
        if not step_s or (samples := stabilise(scene, step_s, params)).empty:
            return None
        idle = samples["velocity"] < params.idle_speed
        spell = ((idle != idle.shift()) | (samples["stretch"].diff() != 0)).cumsum()
        moving = ~idle & (samples.groupby(spell)["lasts_s"].transform("sum") >= params.min_movement_s)
        shaft_mm = samples["tool"].map(params.shaft_mm_by_tool).fillna(params.shaft_mm)
        scale = shaft_mm * scene.view.diameter / samples["shaft_px"]
        samples = samples.assign(idle=idle, movement=spell.where(moving), mm_per_diameter=scale)
        return cls(scene, samples, _movements(samples), step_s, params)

    def _pooled(self, samples: pd.DataFrame, minutes: float) -> Values:
        lasts_s = samples["lasts_s"]
        path, measured_s = samples["velocity"] @ lasts_s, lasts_s.sum()
        place = samples["place"].to_numpy()
        moves = self.movements.loc[samples["movement"].dropna().unique()]
        values = {
            "path_length": path / minutes,
            **{name: samples[name] @ lasts_s / measured_s for name in RATES},
            "working_area": np.diff(np.percentile([place.real, place.imag], [2.5, 97.5], axis=1), axis=0).prod(),
            "total_path": path,
            "measured_s": measured_s,
            "idle_s": lasts_s[samples["idle"]].sum(),
            "idle_share": lasts_s[samples["idle"]].sum() / measured_s,
            "movements": len(moves),
            "economy": moves["chord"].sum() / moves["path"].sum() if len(moves) else np.nan,
            **{name: np.median(own) if len(own := moves[name].dropna()) else np.nan for name in ("sparc", "ldlj")},
        }
        scale = samples["mm_per_diameter"]
        path_mm = (samples["velocity"] * scale.fillna(scale.dropna().mean())) @ lasts_s
        depth_mm = scale.mean() / (2 * np.tan(np.radians(self.params.view_angle_deg) / 2))
        in_mm = {"path_length_mm": path_mm / minutes, "total_path_mm": path_mm, "depth_mm": depth_mm}
        heading = np.cos(samples["angle"]).mean() + 1j * np.sin(samples["angle"]).mean()
        angles = {
            "shaft_angle_deg": np.angle(heading, deg=True) % 360,
            "shaft_spread_deg": np.degrees(np.sqrt(-2 * np.log(min(abs(heading), 1)))),
        }
        for own, column in ((in_mm, scale), (angles, samples["angle"])):
            values |= own if lasts_s[column.notna()].sum() >= measured_s / 2 else dict.fromkeys(own, np.nan)
        return values

    def _withhold(self, values: Values) -> Values:
        withheld = {name: LACKING[name] for name, value in values.items() if name in LACKING and np.isnan(value)}
        for name, least in LEAST_FPS.items():
            if name in values and self.step_s > 1.05 / least:
                withheld[name] = f"it needs {least} frames a second"
        plain = {name: None if name in withheld else np.asarray(value).item() for name, value in values.items()}
        return plain | {"withheld": withheld}

    def summary(self, chosen: Callable[[pd.Series], pd.Series]) -> tuple[Values | None, Values]:
        """The APMs of the frames whose numbers are `chosen`, or None if too little was measured; and the coverage."""
        frames, samples = (table[chosen(table["frame"])] for table in (self.scene.frames, self.samples))
        known = frames["turn"].notna()
        known_s = self.scene.frames["time_s"].diff()[frames.index[known]].sum()
        in_view = self.scene.boxes["frame"].isin(frames.loc[frames["inside"], "frame"]).sum() * self.step_s
        coverage = {
            "outside_s": float((~frames["inside"]).sum() * self.step_s),
            "camera_unknown_s": float((frames["inside"] & ~known & (frames.index > 0)).sum() * self.step_s),
            "measured_share": min(1.0, float(samples["lasts_s"].sum() / in_view)) if in_view else 0.0,
        }
        if not known_s or samples.empty or coverage["measured_share"] < self.params.min_coverage:
            return None, coverage
        minutes = known_s / 60
        tools = pd.DataFrame(
            self._pooled(rows, minutes) | {"frames": rows["frame"].nunique()} for _, rows in samples.groupby("tool")
        )
        values = self._pooled(samples, minutes)
        del values["shaft_angle_deg"]
        # As in the paper: the mean over tools, weighted by their time in view.
        for name in (name for name in BY_TIME_IN_VIEW if not np.isnan(values[name])):
            own = tools.dropna(subset=name)
            values[name] = np.average(own[name], weights=own["frames"])
        camera = (
            frames.loc[known, "shift"].groupby(frames["time_s"] // (0.25 / self.params.cutoff_hz)).sum().abs().sum()
        )
        values |= {
            "bimanual": _bimanual(samples, self.step_s),
            "camera_motion": camera / self.scene.view.diameter / minutes,
        }
        instruments = {
            str(track): {"tool": rows["tool"].iloc[0], **self._withhold(self._pooled(rows, minutes))}
            for track, rows in samples.groupby("track")
        }
        return self._withhold(values) | {"instruments": instruments}, coverage
