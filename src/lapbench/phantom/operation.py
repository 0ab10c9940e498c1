"""One simulated operation: its frames and its exact truth."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from lapbench.core.params import Section
from lapbench.data.boxes import BOX, with_empty_frames
from lapbench.phantom.anatomy import Anatomy
from lapbench.phantom.camera import Camera
from lapbench.phantom.curves import pulse
from lapbench.phantom.findings import draw_findings, grades, rate
from lapbench.phantom.instruments import PARKED, SPREAD_MM, Instrument, draw_instruments
from lapbench.phantom.render import Renderer
from lapbench.phantom.shapes import Shape, outline

Side = Annotated[int, Field(ge=64, le=4096, multiple_of=2)]
STREAMS = ("duration", "findings", "raters", "camera", "instruments", "anatomy", "veils", "patient", "holder")
FADE_S = 1.0
TIP_COLUMNS = ["frame", "track", "tool", "port", "visit", "tip_x_mm", "tip_y_mm", "tip_z_mm", "tip_x_px", "tip_y_px"]


class PhantomParams(Section):
    seed: NonNegativeInt
    cases: PositiveInt
    fps: PositiveFloat
    tracked_cases: NonNegativeInt
    tracked_fps: PositiveFloat
    duration_s: tuple[PositiveFloat, PositiveFloat]
    finding_onset_s: tuple[NonNegativeFloat, NonNegativeFloat]
    finding_in_view_s: PositiveFloat | None
    width: Side
    height: Side

    @model_validator(mode="after")
    def be_possible(self) -> Self:
        if self.tracked_cases > self.cases:
            raise ValueError("tracked_cases is more than cases")
        if not self.finding_onset_s[0] <= self.finding_onset_s[1] < self.duration_s[0] <= self.duration_s[1]:
            raise ValueError("duration_s and finding_onset_s are [least, most], and every onset must precede the end")
        return self


class Operation:
    """Each aspect draws on its own random stream, so nothing but the findings can tell of the grade."""

    def __init__(self, params: PhantomParams, number: int) -> None:
        self.case = f"synthetic_{number + 1:03d}"
        self.tracked = number < params.tracked_cases
        self.fps = params.tracked_fps if self.tracked else params.fps
        self._seed = (params.seed, number)
        self.duration_s = duration_s = self._rng("duration").uniform(*params.duration_s)
        self.time_s = np.arange(int(duration_s * self.fps) + 1) / self.fps
        self.findings = draw_findings(
            self._rng("findings"), params.finding_onset_s, params.finding_in_view_s, duration_s
        )
        self.grades = grades({finding.name: finding.level for finding in self.findings})
        self.camera = Camera(self._rng("camera"), self.time_s, duration_s, params.width, params.height)
        self.instruments = draw_instruments(
            self._rng("instruments"), self.time_s, duration_s, self.tracked and number % 2 == 1
        )
        if self.tracked:
            self.camera.enliven(
                self._rng("holder"), self.time_s, SPREAD_MM * self.instruments[0].hand.lagging(self.time_s)
            )

    @staticmethod
    def number_of(case: str) -> int:
        """The number that makes the case of this name."""
        return int(case.removeprefix("synthetic_")) - 1

    def _rng(self, stream: str) -> np.random.Generator:
        return np.random.default_rng([*self._seed, STREAMS.index(stream)])

    @cached_property
    def _outlines(self) -> list[list[tuple[Instrument, list[Shape], list[Shape]]]]:
        """For each frame, far to near, the instruments that are in far enough to be seen, with shaft and head."""
        frames = []
        for at in range(len(self.time_s)):
            inside = [each for each in self.instruments if np.linalg.norm(each.tip_mm[at] - each.port_mm) > 80 * PARKED]
            inside.sort(key=lambda each: -each.tip_mm[at, 2])
            frames.append([(each, *outline(each, at, self.camera.pose(at))) for each in inside])
        return frames

    def frames(self) -> Iterator[np.ndarray]:
        """(height, width, 3) uint8 RGB."""
        anatomy = Anatomy(self._rng("anatomy"))
        renderer = Renderer(self._rng("veils"), anatomy, self.camera)
        fades = {
            (finding.name, finding.level): np.round(4 * pulse(self.time_s, finding.start_s, finding.end_s, FADE_S)) / 4
            for finding in self.findings
            if finding.level
        }
        painted = None
        texture = np.empty(0)
        for at, time_s in enumerate(self.time_s):
            shown = {key: float(fade[at]) for key, fade in fades.items()}
            if shown != painted:
                painted = shown
                texture = anatomy.paint(shown)
            shapes = [shape for _, shaft, head in self._outlines[at] for shape in shaft + head]
            yield renderer.frame(at, time_s, texture, shapes)

    def _instrument_truth(self) -> pd.DataFrame:
        """A row for each instrument whose head has its middle in view, with all three kinds of identity."""
        view, rows = self.camera.view, []
        for at in np.flatnonzero(~self.camera.outside).tolist():
            for each, _, head in self._outlines[at]:
                points = np.concatenate([points for points, _ in head])
                corners = np.array([points.min(0), points.max(0)])
                if view.holds(corners.mean(0)):
                    tip, box = each.tip_mm[at], corners.clip(0, (view.width, view.height)).ravel()
                    pixel = self.camera.pose(at).project(tip)
                    rows.append((at, each.track, each.tool, each.port, each.visit[at], *tip, *pixel, *box))
        truth = pd.DataFrame(rows, columns=[*TIP_COLUMNS, *BOX]).sort_values(["track", "frame"])
        truth["track_in_body"] = truth.groupby(["track", "visit"]).ngroup() + 1
        truth["track_in_view"] = (truth.groupby("track")["frame"].diff() != 1).cumsum()
        return truth.drop(columns="visit").sort_values(["frame", "track"])

    def tables(self) -> dict[str, pd.DataFrame]:
        """Labels as a user would hold them, and under `truth/` what only a simulation knows."""
        ratings = rate(self._rng("raters"), self.findings)
        patient, inflammation = self._rng("patient"), self.findings[1].level
        known = {"surgeon": f"simulated_{patient.integers(1, 9)}", "age": patient.integers(20, 85)}
        ports = {each.port: each.port_mm for each in self.instruments}
        tables = {
            "grades": pd.DataFrame(
                [(scale, rater, grade) for rater in ratings for scale, grade in ratings[rater].items()],
                columns=["scale", "rater", "grade"],
            ),
            "cases": pd.DataFrame([known | {"crp_mg_l": round(patient.lognormal(1.5 + inflammation, 0.8), 1)}]),
            "truth/grades": pd.DataFrame([self.grades]),
            "truth/findings": pd.DataFrame([asdict(finding) for finding in self.findings]),
        }
        if self.tracked:
            camera, view = self.camera, self.camera.view
            frames = pd.DataFrame({"case": self.case, "frame": range(len(self.time_s)), "time_s": self.time_s})
            truth = frames.merge(self._instrument_truth(), on="frame")
            tables["boxes"] = with_empty_frames(truth, frames.assign(width=view.width, height=view.height))
            tables["truth/instruments"] = truth
            tables["truth/ports"] = pd.DataFrame(
                [(name, *place) for name, place in ports.items()], columns=["port", "x_mm", "y_mm", "z_mm"]
            )
            tables["truth/camera"] = frames.assign(
                **dict(zip(("x_mm", "y_mm", "z_mm"), camera.position_mm.T, strict=True)),
                **{name: getattr(camera, name) for name in ("roll_rad", "focal_px", "breath_mm", "outside")},
                **{name: getattr(camera, name) for name in ("smoke", "blur", "glare")},
                centre_x_px=view.centre[0],
                centre_y_px=view.centre[1],
                radius_px=view.radius,
            )
        return {name: table.assign(case=self.case).set_index("case").reset_index() for name, table in tables.items()}
