"""APMs of the tips' own motion, in diameters of the field of view. What cannot be supported is withheld, with why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lapbench.motion.kinematics import kinematics
from lapbench.motion.millimetres import mm_per_diameter, shaft_mm
from lapbench.motion.movements import TOGETHER_S, bimanual, describe_movements, mark_movements
from lapbench.motion.pixel import RATES
from lapbench.motion.scene import Scene
from lapbench.motion.settings import CorrectedParams
from lapbench.motion.steps import own_steps

IN_MM = ("path_length_mm", "total_path_mm", "depth_mm")
# These add up over time, so time that was not measured is made up at the rate of the time that was.
AMOUNTS = ("path_length", "total_path", "path_length_mm", "total_path_mm", "idle_s", "movements")
BY_TIME_IN_VIEW = ("path_length", *RATES, "working_area", "path_length_mm", "depth_mm", "shaft_spread_deg")
LEAST_FPS = {
    **dict.fromkeys(("idle_s", "idle_share", "movements", "economy", "bimanual"), 4),
    **dict.fromkeys(("acceleration", "jerk", "sparc", "ldlj"), 10),
}
LACKING = {
    **dict.fromkeys(IN_MM, "the shaft's width could be measured in under half of the time"),
    **dict.fromkeys(("shaft_angle_deg", "shaft_spread_deg"), "no mask showed the shaft"),
    **dict.fromkeys(("economy", "sparc", "ldlj"), "there was no movement"),
    "bimanual": f"no two instruments were in view and moving for {TOGETHER_S:g} s",
}
# The camera's shifts are joined over this long before they are added up, so that their noise is not.
CAMERA_STEP_S = 1 / 6

Figures = dict[str, float]


@dataclass(frozen=True)
class _Part:
    """Some of a case's samples, with the time for which each of their tracks was in view."""

    samples: pd.DataFrame
    there_s: pd.Series

    @property
    def measured_share(self) -> float:
        return min(1.0, float(self.samples["lasts_s"].sum() / self.there_s.sum())) if self.there_s.sum() else 0.0


def _shaft_angles(angles: pd.Series) -> Figures:
    heading = np.cos(angles).mean() + 1j * np.sin(angles).mean()
    return {
        "shaft_angle_deg": np.angle(heading, deg=True) % 360,
        "shaft_spread_deg": np.degrees(np.sqrt(-2 * np.log(np.minimum(abs(heading), 1)))),
    }


@dataclass(frozen=True)
class Motion:
    """One case's tips, from which any part of it can be summed up."""

    scene: Scene
    steps: pd.DataFrame
    """As `own_steps` gives them."""
    samples: pd.DataFrame
    """As `kinematics` gives them, with `idle`, `movement`, `mm_per_diameter`, and the place `x`, `y` in diameters."""
    movements: pd.DataFrame
    params: CorrectedParams

    @classmethod
    def of(cls, tracks: pd.DataFrame, scene: Scene, frames: pd.DataFrame, params: CorrectedParams) -> "Motion | None":
        """None if no step of any tip was measured. The arguments are those of `own_steps`."""
        if len(frames) < 2:
            return None
        steps = own_steps(tracks, scene, frames, params)
        samples = kinematics(steps.assign(mm_per_diameter=mm_per_diameter(steps, params)), params)
        if samples.empty:
            return None
        places = samples.pop("place").to_numpy()
        samples = mark_movements(samples.assign(x=places.real, y=places.imag), params)
        return cls(scene, steps, samples, describe_movements(samples), params)

    def _weights_s(self, part: _Part) -> np.ndarray:
        """The time that each sample stands for. A track makes up its own lost time, unless it has too little."""
        samples = part.samples
        measured_s = samples.groupby("track")["lasts_s"].sum()
        factors = (part.there_s[measured_s.index] / measured_s).clip(1, 1 / max(self.params.min_coverage, 0.01))
        weights_s = (samples["lasts_s"] * samples["track"].map(factors)).to_numpy()
        return weights_s * max(1, part.there_s.sum() / weights_s.sum())

    def _figures(self, part: _Part, minutes: float) -> Figures:
        samples = part.samples
        weights_s = self._weights_s(part)
        path = samples["velocity"] @ weights_s
        moves = self.movements.loc[samples["movement"].dropna().unique()]
        scale = samples["mm_per_diameter"]
        if samples.loc[scale.notna(), "lasts_s"].sum() < samples["lasts_s"].sum() / 2:
            scale = scale * np.nan
        path_mm = (samples["velocity"] * scale.fillna(scale.mean())) @ weights_s
        return {
            "path_length": path / minutes,
            **{name: samples[name] @ weights_s / weights_s.sum() for name in RATES},
            "working_area": np.diff(np.percentile(samples[["x", "y"]], [2.5, 97.5], axis=0), axis=0).prod(),
            "total_path": path,
            "measured_s": samples["lasts_s"].sum(),
            "measured_share": part.measured_share,
            "idle_s": samples["idle"] @ weights_s,
            "idle_share": weights_s[samples["idle"]].sum() / weights_s.sum(),
            "movements": len(moves),
            "economy": moves["chord"].sum() / moves["path"].sum() if len(moves) else np.nan,
            "sparc": moves["sparc"].dropna().median(),
            "ldlj": moves["ldlj"].dropna().median(),
            "path_length_mm": path_mm / minutes,
            "total_path_mm": path_mm,
            "depth_mm": scale.mean() / (2 * np.tan(np.radians(self.params.view_angle_deg) / 2)),
            **_shaft_angles(samples["angle"].dropna()),
        }

    def _withhold(self, figures: Figures, part: _Part) -> dict[str, Any]:
        """The figures, with None in place of each that is listed under `withheld` with its reason."""
        reasons = {name: LACKING[name] for name, value in figures.items() if name in LACKING and np.isnan(value)}
        unknown = [tool for tool in part.samples["tool"].unique() if np.isnan(shaft_mm(tool, self.params))]
        if unknown:
            why = f"the width of {', '.join(unknown)} is not known; give it in motion.corrected.shaft_mm_by_tool"
            reasons |= {name: why for name in IN_MM if name in reasons}
        step_s = part.samples["lasts_s"].median()
        reasons |= {name: f"it needs {fps} frames a second" for name, fps in LEAST_FPS.items() if step_s > 1.05 / fps}
        if part.measured_share < self.params.min_total_coverage:
            is_too_little = part.measured_share < self.params.min_coverage
            names = set(figures) - {"measured_s", "measured_share"} if is_too_little else AMOUNTS
            reasons |= dict.fromkeys(names, f"only {part.measured_share:.0%} of the time in view was measured")
        plain = {name: None if name in reasons else np.asarray(value).item() for name, value in figures.items()}
        return plain | {"withheld": {name: reasons[name] for name in figures if name in reasons}}

    def _parts(self, frames: pd.DataFrame, by: str | None) -> dict[Any, _Part]:
        """The samples on these frames, split by `track` or `tool`, or all together under None."""
        samples = self.samples[self.samples["frame"].isin(frames["frame"])]
        steps = self.steps[self.steps["frame"].isin(frames["frame"])]
        if by is None:
            return {None: _Part(samples, steps.groupby("track")["there_s"].sum())}
        there_s = steps.groupby([steps[by].rename("part"), "track"])["there_s"].sum()
        return {key: _Part(rows, there_s[key]) for key, rows in samples.groupby(by)}

    def measured_share(self, frames: pd.DataFrame) -> float:
        """Of the instruments' time in view on these frames, the share in which their motion was measured."""
        return self._parts(frames, None)[None].measured_share

    def _camera_path(self, frames: pd.DataFrame) -> float:
        known = self.scene.frames[self.scene.frames["frame"].isin(frames["frame"])].dropna(subset="shift")
        shifts = known["shift"].groupby(known["time_s"] // CAMERA_STEP_S).sum()
        return float(shifts.abs().sum()) / self.scene.view.diameter

    def summary(self, frames: pd.DataFrame, minutes: float) -> dict[str, Any] | None:
        """The APMs of these frames, which last `minutes`. None if too little of them was measured."""
        whole = self._parts(frames, None)[None]
        if whole.samples.empty or not minutes or whole.measured_share < self.params.min_coverage:
            return None
        figures = self._figures(whole, minutes)
        del figures["shaft_angle_deg"]
        by_tool = self._parts(frames, "tool").values()
        tools = pd.DataFrame(self._figures(part, minutes) | {"there_s": part.there_s.sum()} for part in by_tool)
        # As in the paper: the mean over tools, weighted by their time in view.
        for name in BY_TIME_IN_VIEW:
            known = tools.dropna(subset=name)
            if not np.isnan(figures[name]) and known["there_s"].sum():
                figures[name] = np.average(known[name], weights=known["there_s"])
        figures["bimanual"] = bimanual(whole.samples)
        figures["camera_motion"] = self._camera_path(frames) / minutes
        instruments = {
            str(track): {"tool": part.samples["tool"].iloc[0], **self._withhold(self._figures(part, minutes), part)}
            for track, part in self._parts(frames, "track").items()
        }
        return self._withhold(figures, whole) | {"instruments": instruments, "errors": self._errors(whole)}

    def _errors(self, part: _Part) -> Figures:
        """The relative errors that were measured for the way in which most of this part was followed."""
        if part.samples["from_pixels"].mean() < 0.5:
            return {}
        has_masks = part.samples["angle"].notna().groupby(part.samples["track"]).transform("any").mean() > 0.5
        return dict(self.params.errors.get("masks" if has_masks else "boxes", {}))
