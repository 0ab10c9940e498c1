"""One case's grades, window by window, from a study's best model of each scale."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lapbench.core.errors import some
from lapbench.core.files import digest_files
from lapbench.core.params import RunParams
from lapbench.data.context import Context
from lapbench.report.grades import answer_section
from lapbench.report.page import Section
from lapbench.study.workspace import TRAIN_A_GRADER, Workspace
from lapbench.video.recordings import Recording

if TYPE_CHECKING:
    from lapbench.difficulty.inference import Model


@dataclass(frozen=True)
class CaseGrades:
    """What `analyze` keeps of one case's grading."""

    table: pd.DataFrame | None = None
    """The rows of `grades.csv`, or None if the case was not graded."""
    sections: list[Section] = field(default_factory=list)
    last_answers: list[dict[str, object]] = field(default_factory=list)
    """Plain values, for `report.grades.last_answers_section`."""
    notes: list[str] = field(default_factory=list)


@lru_cache(32)
def _load_once(path: Path, changed_ns: int) -> "Model":
    from lapbench.difficulty.inference import load_model

    return load_model(path)


@dataclass(frozen=True)
class Grading:
    """A study's graders. It holds only their paths, and each process loads a model once."""

    checkpoints: Mapping[str, Path]

    @classmethod
    def of(cls, workspace: Workspace) -> "Grading":
        """For each scale that the study has evaluated, the model with the best validation log loss."""
        return cls(workspace.graders())

    @property
    def models(self) -> dict[str, "Model"]:
        """By scale."""
        return {scale: _load_once(path, path.stat().st_mtime_ns) for scale, path in self.checkpoints.items()}

    @property
    def variables(self) -> list[str]:
        """The columns of the cases table that the models take."""
        return sorted({each.name for model in self.models.values() for each in getattr(model.card, "variables", [])})

    def key(self, name: str, recording: Recording) -> str:
        """What a case's grades depend on, besides its footage and its rows of the context."""
        return digest_files(self.checkpoints.values())

    def grade(self, name: str, recording: Recording, context: Context, run: RunParams) -> CaseGrades:
        """Grades a recording that `context.cut` has cut. Where no model may be trusted on it, a note says why."""
        synthetic = recording.is_synthetic()
        models = {scale: model for scale, model in self.models.items() if synthetic or not model.card.synthetic}
        if not self.checkpoints:
            return CaseGrades(notes=[f"Difficulty is left out: no model is trained. {TRAIN_A_GRADER}"])
        if not models:
            why = "the model was trained on the synthetic phantom, and this video is real"
            return CaseGrades(notes=[f"Difficulty is left out: {why}. {TRAIN_A_GRADER}"])
        if self.variables and context.cases_file is None:
            why = f"the model also takes {some(self.variables)}"
            return CaseGrades(notes=[f"Difficulty is left out: {why}; give --cases FILE."])
        from lapbench.difficulty.inference import grade_recording
        from lapbench.nets.hardware import set_up

        known = context.rows([name]) if self.variables else pd.DataFrame({"case": [name]})
        tables, sections, last_answers = [], [], []
        for scale, answer in grade_recording(recording, models, known, set_up(run)).items():
            card, probabilities = models[scale].card, answer.probabilities
            if not len(probabilities):
                why = f"it is shorter than one window, {card.frames.window_s:g} s"
                return CaseGrades(notes=[f"Difficulty is left out for {name}: {why}."])
            moments_s = answer.moments_s and [[recording.start_s + at for at in times] for times in answer.moments_s]
            shown = (card.grades, probabilities, moments_s, card.frames.window_s, synthetic)
            sections.append(answer_section(scale, self.checkpoints[scale].stem, *shown))
            keys = {"case": name, "scale": scale, "window": range(1, len(probabilities) + 1), "synthetic": synthetic}
            keys["moments_s"] = [" ".join(f"{at:g}" for at in times) for times in moments_s or []] or ""
            columns = {f"p_{grade}": probabilities[:, at] for at, grade in enumerate(card.grades)}
            tables.append(pd.DataFrame(keys | columns))
            last = {"grade": card.grades[probabilities[-1].argmax()], "probability": float(probabilities[-1].max())}
            seen_s = len(probabilities) * card.frames.window_s
            last_answers.append({"case": name, "scale": scale, "synthetic": synthetic, "seen_s": seen_s} | last)
        return CaseGrades(pd.concat(tables), sections, last_answers)
