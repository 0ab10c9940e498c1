"""From videos to tracks, APMs, grades and a page, with whichever models may be trusted on each video."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import Problems, UserError, some
from lapbench.core.files import write_json, write_text
from lapbench.core.progress import say
from lapbench.data.boxes import write_boxes
from lapbench.data.cases import read_cases, rows_for
from lapbench.data.tables import to_csv
from lapbench.detection.detector import Detector
from lapbench.detection.settings import DetectParams
from lapbench.difficulty.inference import grade_recording, load_model, variables_of
from lapbench.motion.apm import case_apms
from lapbench.motion.heatmap import heat_map
from lapbench.motion.trajectories import MotionParams
from lapbench.nets.hardware import set_up
from lapbench.report.grades import answer_section
from lapbench.report.instruments import TRACKERS, motion_section
from lapbench.report.page import Section, write_page
from lapbench.study.workspace import TRAIN_A_DETECTOR, TRAIN_A_GRADER, Workspace
from lapbench.tracking.linking import link
from lapbench.tracking.protocol import Method
from lapbench.video.recordings import Recording, find_recordings


@dataclass
class Analysis:
    workspace: Workspace
    weights: Path | None
    cases: Path | None
    tracker: str | None
    detect: DetectParams
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.workspace.root is None and self.weights is None:
            raise UserError(f"there is no model to analyze with. {TRAIN_A_DETECTOR}")
        self._hardware = set_up(self.workspace.run)
        self._motion = self.workspace.params.read("motion", MotionParams)
        weights = self.weights or self.workspace.weights()
        self._detector = Detector(weights, self._hardware) if weights else None
        self._grader_files = self.workspace.graders()
        self._graders = {scale: load_model(path) for scale, path in self._grader_files.items()}

    @cached_property
    def _method(self) -> Method:
        return self.workspace.tracker(self.tracker or (None if self.weights else self.workspace.best_tracker()))

    def _leave_out(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            say(note)

    def _measure(self, case: str, recording: Recording, synthetic: bool, folder: Path) -> list[Section]:
        if self._detector is None:
            self._leave_out(f"Instrument motion is left out: the study has no detector. {TRAIN_A_DETECTOR}")
            return []
        if self._detector.synthetic and not synthetic:
            why = "the detector was trained on the synthetic phantom"
            self._leave_out(f"Instrument motion is left out for real video: {why}. {TRAIN_A_DETECTOR}")
            return []
        method = self._method
        frames = recording.distinct_frames(self.detect.fps)
        found = self._detector.detect(case, frames, **self.detect.model_dump(exclude={"fps"}))
        tracks = link(found, method, {case: recording})
        apms = {case: case_apms(tracks, self._motion) | {"synthetic": synthetic, "tracker": method.name}}
        write_boxes(folder / "tracks.csv", tracks)
        write_json(folder / "apm.json", apms)
        title = f"{case}: instrument motion, tracked by {TRACKERS[method.name]}"
        return [motion_section(case, title, apms, {case: heat_map(tracks)}, synthetic)]

    def _grade(self, case: str, recording: Recording, synthetic: bool, folder: Path) -> list[Section]:
        graders = {scale: each for scale, each in self._graders.items() if synthetic or not each.card.synthetic}
        if not graders:
            why = "the model was trained on the synthetic phantom, and this video is real"
            self._leave_out(
                f"Difficulty is left out: {why if self._graders else 'no model is trained'}. {TRAIN_A_GRADER}"
            )
            return []
        known = pd.DataFrame({"case": [case]})
        if variables := sorted({name for each in graders.values() for name in variables_of(each)}):
            if self.cases is None:
                self._leave_out(f"Difficulty is left out: the model also takes {some(variables)}; give --cases FILE.")
                return []
            known = rows_for(read_cases(self.cases, variables), [case], self.cases)
        sections, rows = [], []
        for scale, answer in grade_recording(recording, graders, known, self._hardware).items():
            card, probabilities = graders[scale].card, answer.probabilities
            if not len(probabilities):
                self._leave_out(
                    f"Difficulty is left out for {case}: it is shorter than one window, {card.frames.window_s:g} s."
                )
                return []
            shown = (card.grades, probabilities, answer.moments_s, card.frames.window_s, synthetic)
            section = answer_section(scale, self._grader_files[scale].stem, *shown)
            sections.append(replace(section, title=f"{case}: {section.title}"))
            keys = {"case": case, "scale": scale, "window": np.arange(len(probabilities)) + 1, "synthetic": synthetic}
            keys["moments_s"] = [" ".join(f"{at:g}" for at in times) for times in answer.moments_s or []] or ""
            rows.append(
                pd.DataFrame(keys | {f"p_{grade}": probabilities[:, at] for at, grade in enumerate(card.grades)})
            )
        write_text(folder / "grades.csv", to_csv(pd.concat(rows)))
        return sections

    def run(self, videos: Sequence[Path], out: Path) -> Path:
        """A file that cannot be read costs the others nothing; it is raised once the page is written."""
        problems = Problems()
        recordings: dict[str, Recording] = {}
        for video in videos:
            with problems.gather():
                for case, recording in find_recordings(video, self.workspace.stills_fps).items():
                    if recordings.setdefault(case, recording).path != recording.path or not case.strip("."):
                        raise UserError(f"{recording.path}: its name does not tell it from the other videos; rename it")
        sections: list[Section] = []
        for case, recording in recordings.items():
            with problems.gather():
                synthetic, folder = recording.is_synthetic(), out / case
                made = self._measure(case, recording, synthetic, folder)
                made += self._grade(case, recording, synthetic, folder)
                sections += made
        page = out / "index.html"
        if sections or not problems.messages:
            summary = self.notes + [f"Not analyzed: {message}" for message in problems.messages]
            write_page(page, "lapbench analysis", summary, sections, any(each.synthetic for each in sections))
        problems.raise_any()
        return page
