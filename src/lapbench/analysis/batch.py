"""From videos to tracks, APMs, grades and pages, with whichever models may be trusted on each video."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.analysis.instruments import sweep
from lapbench.analysis.pages import Pages
from lapbench.core.errors import Problems, UserError, some
from lapbench.core.files import write_text
from lapbench.core.params import RunParams
from lapbench.core.progress import say
from lapbench.core.workers import fan_out
from lapbench.data.boxes import write_boxes
from lapbench.data.context import Context
from lapbench.data.tables import to_csv
from lapbench.data.timeline import find_phases
from lapbench.detection.detector import load_detector
from lapbench.detection.settings import DetectParams
from lapbench.motion.apm import measure
from lapbench.motion.settings import MotionParams
from lapbench.report.grades import answer_section, last_answers_section
from lapbench.study.workspace import TRAIN_A_DETECTOR, TRAIN_A_GRADER, Workspace
from lapbench.tracking.linking import link
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording


@dataclass(frozen=True)
class Case:
    name: str
    recording: Recording
    phases: pd.Series | None
    pages: Pages
    """Its own, to be joined to the others'."""
    notes: list[str] = field(default_factory=list)
    last_answers: list[dict[str, object]] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)


@dataclass
class Analysis:
    workspace: Workspace
    weights: Path | None
    tracker: str | None
    detect: DetectParams

    def __post_init__(self) -> None:
        """Whatever is wrong with the models or the settings is said once, before any video is read."""
        if self.workspace.root is None and self.weights is None:
            raise UserError(f"there is no model to analyze with. {TRAIN_A_DETECTOR}")
        self._motion = self.workspace.params.read("motion", MotionParams)
        self._graders: Mapping[str, Path] = self.workspace.graders()
        self.weights = self.weights or self.workspace.weights()
        if self.weights:
            load_detector(self.weights, self.workspace.run, self.workspace.cache_folder)
            self.workspace.tracker_params(self.tracker)

    @cached_property
    def _variables(self) -> list[str]:
        if not self._graders:
            return []
        from lapbench.difficulty.inference import load_model, variables_of

        return sorted({name for path in self._graders.values() for name in variables_of(load_model(path))})

    def _measure(self, case: Case, context: Context, run: RunParams) -> None:
        name, recording = case.name, case.recording
        if self.weights is None:
            return case.notes.append(f"Instrument motion is left out: the study has no detector. {TRAIN_A_DETECTOR}")
        detector, synthetic = load_detector(self.weights, run, self.workspace.cache_folder), recording.is_synthetic()
        if detector.synthetic and not synthetic:
            why = "the detector was trained on the synthetic phantom"
            return case.notes.append(f"Instrument motion is left out for real video: {why}. {TRAIN_A_DETECTOR}")
        method = self.workspace.tracker(self.tracker, run)
        found, directions, observer = sweep(name, recording, detector, self.detect)
        tracks = link(found, method, {name: directions if method.takes_directions else recording})
        write_boxes(case.pages.folder(name) / "tracks.csv", tracks)
        measured = measure(tracks, self._motion, observer, case.phases, context.left_out_s(name))
        measured.apms.update(tracker=method.name, engine=detector.engine(self.detect.imgsz))
        case.pages.add_motion(name, tracks, measured, recording, synthetic)

    def _grade(self, case: Case, context: Context, run: RunParams) -> None:
        name, recording, synthetic = case.name, case.recording, case.recording.is_synthetic()
        if not self._graders:
            return case.notes.append(f"Difficulty is left out: no model is trained. {TRAIN_A_GRADER}")
        from lapbench.difficulty.inference import grade_recording, load_model
        from lapbench.nets.hardware import set_up

        graders = {scale: load_model(path) for scale, path in self._graders.items()}
        graders = {scale: each for scale, each in graders.items() if synthetic or not each.card.synthetic}
        if not graders:
            why = "the model was trained on the synthetic phantom, and this video is real"
            return case.notes.append(f"Difficulty is left out: {why}. {TRAIN_A_GRADER}")
        if self._variables and context.cases_file is None:
            why = f"the model also takes {some(self._variables)}"
            return case.notes.append(f"Difficulty is left out: {why}; give --cases FILE.")
        known, rows = context.rows([name]) if self._variables else pd.DataFrame({"case": [name]}), []
        for scale, answer in grade_recording(recording, graders, known, set_up(run)).items():
            card, probabilities = graders[scale].card, answer.probabilities
            if not len(probabilities):
                why = f"it is shorter than one window, {card.frames.window_s:g} s"
                return case.notes.append(f"Difficulty is left out for {name}: {why}.")
            moments_s = answer.moments_s and [[recording.start_s + at for at in times] for times in answer.moments_s]
            shown = (card.grades, probabilities, moments_s, card.frames.window_s, synthetic)
            case.pages.sections.setdefault(name, []).append(answer_section(scale, self._graders[scale].stem, *shown))
            keys = {"case": name, "scale": scale, "window": np.arange(len(probabilities)) + 1, "synthetic": synthetic}
            keys["moments_s"] = [" ".join(f"{at:g}" for at in times) for times in moments_s or []] or ""
            rows.append(
                pd.DataFrame(keys | {f"p_{grade}": probabilities[:, at] for at, grade in enumerate(card.grades)})
            )
            last = {"grade": card.grades[probabilities[-1].argmax()], "probability": probabilities[-1].max()}
            case.last_answers.append(keys | last | {"seen_s": len(probabilities) * card.frames.window_s})
        write_text(case.pages.folder(name) / "grades.csv", to_csv(pd.concat(rows)))

    def run(
        self, videos: Sequence[Path], pages: Pages, cases: Path | None, intervals: Path | None, phases: Path | None
    ) -> Path:
        """A file that cannot be read costs the others nothing; it is raised once the pages are written."""
        problems, context = Problems(), Context.read(cases, intervals, self._variables)
        recordings = find_recordings(videos, self.workspace.stills_fps, context.cases["case"], problems)
        context = context.named_as(recordings, strict=False)
        phases_of = find_phases(phases, list(recordings)) if phases and recordings else {}

        def analyse(case: Case, run: RunParams) -> Case:
            with case.problems.gather():
                case.recording.validate()
                case.pages.begin(case.name)
                cut = replace(case, recording=context.cut(case.name, case.recording))
                self._measure(cut, context, run)
                self._grade(cut, context, run)
            return case

        notes, last_answers = [], []
        tasks = [Case(name, each, phases_of.get(name), pages.part_for(name)) for name, each in recordings.items()]
        for case in fan_out(analyse, tasks, self.workspace.run, "Analyzing", network=True):
            pages.join(case.pages)
            last_answers += case.last_answers
            problems.messages += case.problems.messages
            for note in (note for note in case.notes if note not in notes):
                notes.append(note)
                say(note)
        if pages.sections or not problems.messages:
            notes += [f"Not analyzed: {message}" for message in problems.messages]
            pages.write(notes, context.cases, [last_answers_section(last_answers)] if last_answers else [])
        problems.raise_any()
        return pages.out / "index.html"
