"""Writes a page for each case and one for the cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from lapbench.core.files import write_json
from lapbench.data.boxes import present
from lapbench.motion.apm import Measured
from lapbench.motion.heatmap import heat_map
from lapbench.motion.skill import correlations, figures_of
from lapbench.report.case import detail_section, instrument_names, overview_section, timeline_section
from lapbench.report.cohort import cohort_section, skill_section, terms_of
from lapbench.report.overlay import write_overlay
from lapbench.report.page import ReportSection, write_page, write_parts
from lapbench.video.recordings import Recording

OVERLAY = "overlay.mp4"
RESERVED = {"", "index.html", "tables", "figures"}
CASE_FILES = (
    "index.html",
    "tracks.csv",
    "apm.json",
    "grades.csv",
    OVERLAY,
    "tables/*.csv",
    "tables/*.md",
    "figures/*.png",
)


def _paths(tracks: pd.DataFrame, measured: Measured) -> pd.DataFrame:
    if measured.motion and measured.apms["corrected"]:
        samples = measured.motion.samples
        return samples[["track", "stretch"]].assign(
            x=samples["place"].to_numpy().real, y=samples["place"].to_numpy().imag
        )
    rows = present(tracks).dropna(subset="track").sort_values(["track", "frame"])
    stretch = (rows.groupby("track")["time_s"].diff().fillna(np.inf) > 1.5 / (measured.apms["fps"] or 1)).cumsum()
    return rows[["track"]].assign(stretch=stretch, x=(rows["x1"] + rows["x2"]) / 2, y=(rows["y1"] + rows["y2"]) / 2)


@dataclass
class Pages:
    out: Path
    overlay: bool
    apms: dict[str, dict[str, Any]] = field(default_factory=dict)
    sections: dict[str, list[ReportSection]] = field(default_factory=dict)
    heat_maps: dict[str, np.ndarray] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=dict)

    def folder(self, case: str) -> Path:
        if case not in self.folders:
            name = case.translate(dict.fromkeys(map(ord, '/\\<>:"|?*'), "_"))
            while name.lower().strip(". ") in RESERVED | {each.lower() for each in self.folders.values()}:
                name = f"_{name}"
            self.folders[case] = name
        return self.out / self.folders[case]

    def part_for(self, case: str) -> "Pages":
        """Pages for one case alone, which another process can fill, for `join` to take back."""
        return Pages(self.out, self.overlay, folders={case: self.folder(case).name})

    def join(self, part: "Pages") -> None:
        self.apms |= part.apms
        self.sections |= part.sections
        self.heat_maps |= part.heat_maps

    def begin(self, case: str, keep: Sequence[str] = ()) -> None:
        """Removes what an earlier run wrote for this case, so that nothing stale remains beside the new page."""
        page = self.folder(case) / "index.html"
        if page.is_file() and b"Made by lapbench" in page.read_bytes():
            for file in [file for pattern in CASE_FILES if pattern not in keep for file in page.parent.glob(pattern)]:
                file.unlink()

    def add_motion(
        self, case: str, tracks: pd.DataFrame, measured: Measured, recording: Recording | None, synthetic: bool
    ) -> None:
        self.apms[case], self.heat_maps[case] = measured.apms | {"synthetic": synthetic}, heat_map(tracks)
        write_json(self.folder(case) / "apm.json", {case: self.apms[case]})
        frames, motion = measured.frames, measured.motion
        if self.overlay and recording:
            pictures = ((each.index, each.time_s, each.image) for each in recording.frames_at(frames["frame"]))
            write_overlay(
                self.folder(case) / OVERLAY, pictures, tracks, instrument_names(tracks), "synthetic" * synthetic
            )
        frames = frames.assign(inside=motion.scene.frames["inside"]) if motion else frames
        known_idle = motion and (measured.apms["corrected"] or {}).get("idle_s") is not None
        samples, video = motion.samples if motion and known_idle else None, OVERLAY if self.overlay else None
        self.sections.setdefault(case, [])[:0] = [
            timeline_section(tracks, frames, samples, measured.apms["fps"] or 1, video, synthetic),
            detail_section(measured.apms, tracks, _paths(tracks, measured), self.heat_maps[case], synthetic),
        ]

    def write(self, notes: list[str], cases: pd.DataFrame, more: Sequence[ReportSection] = ()) -> Path:
        """`cases` is the cases table, for its skill scores."""
        figures = {case: figures_of(apms) for case, apms in self.apms.items()}
        alike = {
            basis: pd.DataFrame(
                {case: values for case, (own, values) in figures.items() if own == basis}, dtype=float
            ).T
            for basis, _ in figures.values()
        }
        for case, sections in self.sections.items():
            synthetic = any(section.synthetic for section in sections)
            if case in figures:
                basis, values = figures[case]
                sections = [overview_section(self.apms[case], values, alike[basis].drop(case), synthetic), *sections]
            write_page(self.folder(case) / "index.html", case, [], sections, synthetic, back="../index.html")
            write_parts(self.folder(case), sections)
        synthetic = any(section.synthetic for sections in self.sections.values() for section in sections)
        links = {case: f"{quote(self.folder(case).name)}/index.html" for case in self.sections}
        sections = (
            [cohort_section("cohort", "Instrument motion", self.apms, self.heat_maps, links, synthetic)]
            if self.apms
            else []
        )
        for number, (basis, table) in enumerate(alike.items() if "skill" in cases else [], 1):
            terms = terms_of(self.apms[table.index[0]])
            if rows := correlations(table.filter(list(terms)), cases.set_index("case")):
                sections.append(skill_section(number, basis, terms, rows, "grade" in cases, synthetic))
        sections += more
        write_page(self.out / "index.html", "lapbench analysis", notes, sections, synthetic, links=links)
        if sections:
            write_parts(self.out, sections)
        return self.out / "index.html"
