"""From videos to tracks, APMs, grades and pages, with whichever models may be trusted on each video."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import Problems, UserError, some
from lapbench.core.files import write_text
from lapbench.core.progress import say
from lapbench.data.boxes import write_boxes
from lapbench.data.tables import to_csv
from lapbench.data.timeline import find_phases
from lapbench.detection.detector import Detector
from lapbench.detection.settings import DetectParams
from lapbench.difficulty.inference import grade_recording, load_model, variables_of
from lapbench.motion.apm import measure
from lapbench.motion.settings import MotionParams
from lapbench.nets.hardware import set_up
from lapbench.report.grades import answer_section, last_answers_section
from lapbench.study.context import Context
from lapbench.study.pages import Pages
from lapbench.study.workspace import TRAIN_A_DETECTOR, TRAIN_A_GRADER, Workspace
from lapbench.tracking.linking import link
from lapbench.tracking.protocol import Method
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording


@dataclass
class Analysis:
    workspace: Workspace
    weights: Path | None
    tracker: str | None
    detect: DetectParams
    pages: Pages
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.workspace.root is None and self.weights is None:
            raise UserError(f"there is no model to analyze with. {TRAIN_A_DETECTOR}")
        self._hardware = set_up(self.workspace.run)
        self._motion = self.workspace.params.read("motion", MotionParams)
        weights = self.weights or self.workspace.weights()
        self._detector = Detector.load(weights, self._hardware) if weights else None
        self._grader_files = self.workspace.graders()
        self._graders = {scale: load_model(path) for scale, path in self._grader_files.items()}
        self._variables = sorted({name for each in self._graders.values() for name in variables_of(each)})
        self._last_answers: list[dict[str, object]] = []

    @cached_property
    def _method(self) -> Method:
        return self.workspace.tracker(self.tracker)

    def _leave_out(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            say(note)

    def _measure(self, case: str, recording: Recording, context: Context, phases: pd.Series | None) -> None:
        if self._detector is None:
            return self._leave_out(f"Instrument motion is left out: the study has no detector. {TRAIN_A_DETECTOR}")
        if self._detector.synthetic and not recording.is_synthetic():
            why = "the detector was trained on the synthetic phantom"
            return self._leave_out(f"Instrument motion is left out for real video: {why}. {TRAIN_A_DETECTOR}")
        method, frames = self._method, recording.distinct_frames(self.detect.fps)
        found = self._detector.detect(case, frames, **self.detect.model_dump(exclude={"fps"}))
        tracks = link(found, method, {case: recording})
        write_boxes(self.pages.folder(case) / "tracks.csv", tracks)
        measured = measure(tracks, self._motion, recording, phases, context.left_out_s(case))
        measured.apms["tracker"] = method.name
        self.pages.add_motion(case, tracks, measured, recording, recording.is_synthetic())

    def _grade(self, case: str, recording: Recording, context: Context) -> None:
        synthetic = recording.is_synthetic()
        graders = {scale: each for scale, each in self._graders.items() if synthetic or not each.card.synthetic}
        if not graders:
            why = "the model was trained on the synthetic phantom, and this video is real"
            return self._leave_out(
                f"Difficulty is left out: {why if self._graders else 'no model is trained'}. {TRAIN_A_GRADER}"
            )
        if self._variables and context.cases_file is None:
            return self._leave_out(
                f"Difficulty is left out: the model also takes {some(self._variables)}; give --cases FILE."
            )
        known, rows = context.rows([case]) if self._variables else pd.DataFrame({"case": [case]}), []
        for scale, answer in grade_recording(recording, graders, known, self._hardware).items():
            card, probabilities = graders[scale].card, answer.probabilities
            if not len(probabilities):
                return self._leave_out(
                    f"Difficulty is left out for {case}: it is shorter than one window, {card.frames.window_s:g} s."
                )
            moments_s = answer.moments_s and [[recording.start_s + at for at in times] for times in answer.moments_s]
            shown = (card.grades, probabilities, moments_s, card.frames.window_s, synthetic)
            self.pages.sections.setdefault(case, []).append(
                answer_section(scale, self._grader_files[scale].stem, *shown)
            )
            keys = {"case": case, "scale": scale, "window": np.arange(len(probabilities)) + 1, "synthetic": synthetic}
            keys["moments_s"] = [" ".join(f"{at:g}" for at in times) for times in moments_s or []] or ""
            rows.append(
                pd.DataFrame(keys | {f"p_{grade}": probabilities[:, at] for at, grade in enumerate(card.grades)})
            )
            last = {"grade": card.grades[probabilities[-1].argmax()], "probability": probabilities[-1].max()}
            self._last_answers.append(keys | last | {"seen_s": len(probabilities) * card.frames.window_s})
        write_text(self.pages.folder(case) / "grades.csv", to_csv(pd.concat(rows)))

    def run(self, videos: Sequence[Path], cases: Path | None, intervals: Path | None, phases: Path | None) -> Path:
        """A file that cannot be read costs the others nothing; it is raised once the pages are written."""
        problems, context = Problems(), Context.read(cases, intervals, self._variables)
        recordings = find_recordings(videos, self.workspace.stills_fps, context.cases["case"], problems)
        context = context.named_as(recordings, strict=False)
        phases_of = find_phases(phases, list(recordings)) if phases and recordings else {}
        for case, recording in recordings.items():
            with problems.gather():
                recording.validate()
                self.pages.begin(case)
                self._measure(case, context.cut(case, recording), context, phases_of.get(case))
                self._grade(case, context.cut(case, recording), context)
        if self.pages.sections or not problems.messages:
            notes = self.notes + [f"Not analyzed: {message}" for message in problems.messages]
            self.pages.write(
                notes, context.cases, [last_answers_section(self._last_answers)] if self._last_answers else []
            )
        problems.raise_any()
        return self.pages.out / "index.html"
