"""One case's grades, window by window, from a study's best model of each scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lapbench.core.errors import some
from lapbench.core.files import digest, digest_files, read_json
from lapbench.core.naming import footage_names
from lapbench.core.params import Names, RunParams
from lapbench.data.activity import Activity, find_activity
from lapbench.data.context import Context
from lapbench.report.grade_names import grade_name
from lapbench.report.page import ReportSection
from lapbench.scene.status import StatusParams
from lapbench.study import paths
from lapbench.study.workspace import TRAIN_A_GRADER, Workspace
from lapbench.video.recordings import Recording

if TYPE_CHECKING:
    from lapbench.difficulty.inference import Answer, Model, Operation


@dataclass(frozen=True)
class CaseGrades:
    """What `analyze` keeps of one case's grading."""

    table: pd.DataFrame | None = None
    """The rows of `grades.csv`, or None if the case was not graded."""
    sections: list[ReportSection] = field(default_factory=list)
    last_answers: list[dict[str, object]] = field(default_factory=list)
    """Plain values, for `report.grades.last_answers_section`."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ChosenModel:
    """The model of one scale with the best validation log loss."""

    method: str
    path: Path
    outcome: Mapping[str, object] | None
    """`kind`, and for a number `unit` and `cuts`, if the scale is an outcome."""


@lru_cache(32)
def _load_once(path: Path, changed_ns: int) -> "Model":
    from lapbench.difficulty.inference import load_model

    return load_model(path)


def _activity_beside(name: str, recording: Recording) -> Activity | None:
    """The case's activity in the video's folder or the one above it, laid out as in a data folder."""
    for folder in recording.path.absolute().parents[:2]:
        readers = find_activity(folder)
        for spelt, case in footage_names(readers, [name]).items():
            if case == name:
                return readers[spelt]()
    return None


def answer_row(answer: "Answer") -> dict[str, object]:
    """An answer as plain values, for a line of `watch` or a row of `grades.csv`."""
    row: dict[str, object] = {"scale": answer.scale, "window": answer.window, "time_s": answer.time_s}
    row |= {"grade": answer.grade, "moments_s": answer.moments_s or []}
    row |= {f"p_{grade}": probability for grade, probability in answer.probabilities.items()}
    return row | (answer.estimate or {})


@dataclass(frozen=True)
class Grading:
    """A study's graders. It holds only their paths, and each process loads a model once."""

    study: Path
    chosen: Mapping[str, ChosenModel]
    status: StatusParams | None = None
    """How the scope's entry is found. A study from before that has no such params."""

    @classmethod
    def of(cls, workspace: Workspace) -> "Grading":
        """For each scale that the study has evaluated. Whatever is wrong with a model is raised here."""
        if workspace.root is None:
            return cls(Path(), {})
        root = workspace.root.absolute()
        chosen = {}
        for scale in workspace.params.read("scales", Names):
            if (root / paths.difficulty_result(scale)).exists():
                result = read_json(root / paths.difficulty_result(scale))
                path = workspace.made(paths.grader(scale, result["best"])).absolute()
                chosen[scale] = ChosenModel(result["best"], path, result.get("outcome"))
        status = workspace.params.read("status", StatusParams) if "status" in workspace.params.values else None
        grading = cls(root, chosen, status)
        if chosen:
            from lapbench.difficulty.inference import frozen_backbone_of

            frozen_backbone_of(grading.models, root)
        return grading

    @property
    def checkpoints(self) -> dict[str, Path]:
        """By scale."""
        return {scale: each.path for scale, each in self.chosen.items()}

    @property
    def models(self) -> dict[str, "Model"]:
        """By scale."""
        return {scale: _load_once(path, path.stat().st_mtime_ns) for scale, path in self.checkpoints.items()}

    @property
    def variables(self) -> list[str]:
        """The columns of the cases table that the models take."""
        return sorted({each.name for model in self.models.values() for each in getattr(model.card, "variables", [])})

    @property
    def takes_frames(self) -> bool:
        """Whether any model does."""
        return any(model.card.frame_channels for model in self.models.values())

    @property
    def takes_activity(self) -> bool:
        """Whether any model does."""
        return any(model.card.signals for model in self.models.values())

    def key(self, name: str, recording: Recording) -> str:
        """What a case's grades depend on, besides its footage and its rows of the context."""
        activity = _activity_beside(name, recording) if self.takes_activity else None
        return digest(digest_files(self.checkpoints.values()), activity and activity.signals.to_csv())

    def obstacle(self, synthetic: bool, context: Context) -> str | None:
        """Why the models cannot be trusted on a video, or None."""
        if not self.chosen:
            return f"no model is trained. {TRAIN_A_GRADER}"
        if not synthetic and any(model.card.synthetic for model in self.models.values()):
            return f"the model was trained on the synthetic phantom, and this video is real. {TRAIN_A_GRADER}"
        if self.variables and context.cases_file is None:
            return f"the model also takes {some(self.variables)}; give --cases FILE."
        return None

    def begin(self, name: str, context: Context, run: RunParams) -> "Operation":
        """An operation of which nothing has been seen yet."""
        from lapbench.difficulty.inference import Operation, frozen_backbone_of
        from lapbench.nets.hardware import set_up

        known = context.rows([name]) if self.variables else pd.DataFrame({"case": [name]})
        return Operation(self.models, frozen_backbone_of(self.models, self.study), known, set_up(run))

    def _case_grades(self, name: str, answers: Sequence["Answer"], synthetic: bool) -> CaseGrades:
        from lapbench.report.grades import answer_section  # It imports matplotlib, which is slow.

        rows = [{"case": name, "synthetic": synthetic} | answer_row(answer) for answer in answers]
        table = pd.DataFrame(rows)
        sections = []
        last_answers: list[dict[str, object]] = []
        for scale, scale_rows in table.groupby("scale", sort=False):
            chosen = self.chosen[scale]
            card = self.models[scale].card
            sections.append(answer_section(scale, chosen.method, card.inputs, chosen.outcome, scale_rows, synthetic))
            last = [answer for answer in answers if answer.scale == scale][-1]
            last_answers.append(
                {
                    "case": name,
                    "scale": scale,
                    "synthetic": synthetic,
                    "seen_s": last.time_s,
                    "grade": last.grade,
                    "name": grade_name(last.grade, chosen.outcome),
                    "probability": last.probabilities[last.grade],
                }
            )
        table["moments_s"] = [" ".join(f"{time_s:g}" for time_s in moments) for moments in table["moments_s"]]
        first = ["case", "scale", "window", "synthetic", "moments_s"]
        return CaseGrades(table[[*first, *table.columns.drop(first)]], sections, last_answers)

    def grade(self, name: str, recording: Recording, context: Context, run: RunParams) -> CaseGrades:
        """Grades a recording that `context.cut` has cut. Where no model may be trusted on it, a note says why."""
        synthetic = recording.is_synthetic()
        obstacle = self.obstacle(synthetic, context)
        if obstacle:
            return CaseGrades(notes=[f"Difficulty is left out: {obstacle}"])
        activity = _activity_beside(name, recording) if self.takes_activity else None
        if self.takes_activity and activity is None:
            why = f"the model takes activity, and there is no activity/{name}.csv beside the video"
            return CaseGrades(notes=[f"Difficulty is left out for {name}: {why}."])
        from lapbench.difficulty.clips import samples_of

        operation = self.begin(name, context, run)
        start_s = recording.start_s
        if self.takes_frames:
            frames = operation.frames.model_copy(update={"reader": "pyav"})
            for sample in samples_of(recording, frames, context.start_given(name), self.status):
                operation.add(sample.image)
                start_s = sample.start_s
        answers = operation.answers(1, start_s, activity, recording.excluded_s)
        if not answers:
            why = f"it is shorter than one window, {operation.frames.window_s:g} s"
            return CaseGrades(notes=[f"Difficulty is left out for {name}: {why}."])
        return self._case_grades(name, answers, synthetic)
