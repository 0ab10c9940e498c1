"""The params and trained models that a command works with."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lapbench.core.errors import UserError, some
from lapbench.core.files import read_json
from lapbench.core.params import Names, Params, RunParams, Section
from lapbench.core.progress import say
from lapbench.nets.sources import relative_to
from lapbench.study import paths
from lapbench.study.template import TEMPLATE, is_study

if TYPE_CHECKING:
    from lapbench.detection.detector import Detector
    from lapbench.detection.settings import DetectParams
    from lapbench.difficulty.predictions import Reference
    from lapbench.tracking.protocol import Tracker
    from lapbench.video.recordings import Recording

TRAIN_A_DETECTOR = (
    "Train a detector on real frames (`lapbench init real --preset instruments`, then `dvc repro` there) and give "
    "--study real, or give --weights."
)
TRAIN_A_GRADER = (
    "Train SurgPrOD on your own graded videos (`lapbench init study --data FOLDER`, then `dvc repro` there) and give "
    "--study study."
)


def _params_of(study: Path) -> Params:
    """A study from another version of lapbench opens as its upgrade would leave it."""
    from lapbench.study.versions import changed_modules

    path = study / paths.PARAMS
    if any(changed_modules(study)):
        from lapbench.study.migration import migrate

        migration = migrate(path)
        if migration.added or migration.removed:
            say(f"{path}: is from another version. New settings take their defaults; `init --upgrade` writes them in.")
            return Params(path, json.loads(json.dumps(migration.values)))  # Plain values, without their comments.
    return Params.load(path)


@dataclass(frozen=True)
class Workspace:
    """A study or, with no `root`, the packaged defaults."""

    root: Path | None
    params: Params

    @classmethod
    def open(cls, study: Path | None) -> "Workspace":
        """With no `study`, the current folder if it is one."""
        if study is not None and not is_study(study):
            raise UserError(f"{study}: is not a study; `lapbench init` makes one")
        root = study or (Path() if is_study(Path()) else None)
        return cls(root, Params.load(TEMPLATE / paths.PARAMS) if root is None else _params_of(root))

    @cached_property
    def run(self) -> RunParams:
        """Where and how precisely the work is done."""
        return self.params.read("run", RunParams)

    @cached_property
    def stills_fps(self) -> float:
        """The rate that the numbers of stills count in."""
        from pydantic import PositiveFloat

        return self.params.read("data.stills_fps", PositiveFloat)

    @cached_property
    def cache_folder(self) -> Path:
        """The study's or, with none, one that only this user can open."""
        if self.root:
            from lapbench.study.stage import cache_folder

            return cache_folder(self.root)
        from platformdirs import user_cache_path

        folder = user_cache_path("lapbench")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        return folder

    def made(self, artefact: Path) -> Path:
        """The path of something that the pipeline writes. Refuses one that it has not written yet."""
        path = (self.root or Path()) / artefact
        if not path.exists():
            raise UserError(f"{path}: is not there yet; run `dvc repro` in the study")
        return path

    def detect_params(self, **given: float | None) -> "DetectParams":
        """`detect` of the params, with the options that are not None laid over it."""
        from lapbench.detection.settings import DetectParams

        values = self.params.read("detect", DetectParams).model_dump()
        values |= {name: value for name, value in given.items() if value is not None}
        return Params(Path("options"), {"detect": values}).read("detect", DetectParams)

    def _detectors(self) -> list[str]:
        return self.params.read("detectors", Names) if self.root else []

    def weights(self) -> Path | None:
        """The study's first detector."""
        return next((self.made(paths.detector(name)) for name in self._detectors()), None)

    def detector_for(self, recordings: Mapping[str, "Recording"], weights: Path | None) -> "Detector":
        """The detector in `weights`, or the study's. Refuses one of the phantom for real footage."""
        path = weights or self.weights()
        if path is None:
            raise UserError(f"there is no detector. {TRAIN_A_DETECTOR}")
        from lapbench.detection.detector import load_detector

        detector = load_detector(path, self.run, self.cache_folder)
        real = [case for case, each in recordings.items() if detector.synthetic and not each.is_synthetic()]
        if real:
            raise UserError(
                f"{path}: was trained on the synthetic phantom, and {some(real)} is real. {TRAIN_A_DETECTOR}"
            )
        return detector

    def tracker_params(self, name: str | None) -> tuple[str, Section]:
        """With no name, the first in params. In a study that has tuned it, with the settings chosen there."""
        from lapbench.study.tuned import first_tracker, with_tuning

        name = name or first_tracker(self.params.read("trackers", Names))
        detectors = self._detectors()
        chosen = self.root / paths.tracker_settings(detectors[0], name) if self.root and detectors else None
        return name, with_tuning(self.params.read("tracker", dict), name, chosen)

    def tracker(self, name: str | None, run: RunParams | None = None) -> "Tracker":
        """A tracker that is ready to link, with the settings of `tracker_params`."""
        from lapbench.tracking.registry import make_tracker

        with relative_to(self.root):
            return make_tracker(*self.tracker_params(name), run or self.run, self.root)

    @property
    def synthetic(self) -> bool:
        """Whether the study's data is the phantom's."""
        return read_json(self.made(paths.STUDY_SUMMARY))["synthetic"]

    def reference(self) -> "Reference":
        """Each scale's splits and truth."""
        from lapbench.difficulty.folds import Splits
        from lapbench.difficulty.predictions import Reference

        scales = self.params.read("scales", Names)
        if not scales:
            raise UserError(f"{self.params.path}: scales is empty, so the study has no grades to score against")
        splits = {scale: Splits.load(self.made(paths.split(scale))) for scale in scales}
        return Reference(splits, self.params.read("frames.w_max", int))
