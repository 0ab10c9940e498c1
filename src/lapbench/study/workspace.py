"""The params and trained models that a command works with."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lapbench.core.errors import UserError, some
from lapbench.core.files import read_json
from lapbench.core.params import Names, Params, RunParams, Section
from lapbench.study.template import TEMPLATE, is_study

if TYPE_CHECKING:
    from lapbench.detection.detector import Detector
    from lapbench.detection.settings import DetectParams
    from lapbench.difficulty.predictions import Reference
    from lapbench.tracking.protocol import Method
    from lapbench.video.recordings import Recording

TRAIN_A_DETECTOR = (
    "Train a detector on real frames (`lapbench init real --preset m2cai16`, then `dvc repro` there) and give "
    "--study real, or give --weights."
)
TRAIN_A_GRADER = (
    "Train SurgPrOD on your own graded videos (`lapbench init study --data FOLDER`, then `dvc repro` there) and give "
    "--study study."
)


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
        return cls(root, Params.load((root or TEMPLATE) / "params.yaml"))

    @cached_property
    def run(self) -> RunParams:
        return self.params.read("run", RunParams)

    @cached_property
    def stills_fps(self) -> float:
        from pydantic import PositiveFloat

        return self.params.read("data.stills_fps", PositiveFloat)

    @cached_property
    def cache_folder(self) -> Path:
        """The study's or, with none, one that only this user can open."""
        if self.root:
            from lapbench.study.stage import cache_folder

            return cache_folder(self.root)
        from platformdirs import user_cache_path

        (folder := user_cache_path("lapbench")).mkdir(0o700, parents=True, exist_ok=True)
        return folder

    def _made(self, name: str) -> Path:
        path = (self.root or Path()) / name
        if not path.exists():
            raise UserError(f"{path}: is not there yet; run `dvc repro` in the study")
        return path

    def detect_params(self, **given: float | None) -> "DetectParams":
        from lapbench.detection.settings import DetectParams

        values = self.params.read("detect", DetectParams).model_dump()
        values |= {name: value for name, value in given.items() if value is not None}
        return Params(Path("options"), {"detect": values}).read("detect", DetectParams)

    def _detectors(self) -> list[str]:
        return self.params.read("detectors", Names) if self.root else []

    def weights(self) -> Path | None:
        """The study's first detector."""
        return next((self._made(f"models/detectors/{name}/operation.pt") for name in self._detectors()), None)

    def detector_for(self, recordings: Mapping[str, "Recording"], weights: Path | None) -> "Detector":
        if (path := weights or self.weights()) is None:
            raise UserError(f"there is no detector. {TRAIN_A_DETECTOR}")
        from lapbench.detection.detector import load_detector

        detector = load_detector(path, self.run, self.cache_folder)
        if detector.synthetic and (real := [case for case, each in recordings.items() if not each.is_synthetic()]):
            raise UserError(
                f"{path}: was trained on the synthetic phantom, and {some(real)} is real. {TRAIN_A_DETECTOR}"
            )
        return detector

    def graders(self) -> dict[str, Path]:
        """For each scale that has been evaluated, the model with the better validation log loss."""
        paths = {}
        for scale in self.params.read("scales", Names) if self.root else []:
            if self.root and (result := self.root / f"results/difficulty/{scale}.json").exists():
                best = read_json(result)["best"]
                paths[scale] = self._made(
                    f"models/difficulty/{scale}/{'' if best == 'evidence' else 'surgprod/'}{best}.pt"
                )
        return paths

    def tracker_params(self, name: str | None) -> tuple[str, Section]:
        """With no name, the first in params. In a study that has tuned it, with the settings chosen there."""
        from lapbench.tracking.protocol import Trackers, params_of

        name = name or self.params.read("trackers", Trackers)[0]
        params = self.params.read(f"tracker.{name}", params_of(name))
        for detector in self._detectors()[:1]:
            if self.root and (path := self.root / f"work/tracks/{detector}/{name}.json").exists():
                fastest = read_json(path)[0]
                params = params.model_copy(update={key: fastest["settings"][key] for key in fastest["tuned"]})
        return name, params

    def tracker(self, name: str | None, run: RunParams | None = None) -> "Method":
        from lapbench.tracking.linking import make_method

        return make_method(*self.tracker_params(name), run or self.run)

    @property
    def synthetic(self) -> bool:
        return read_json(self._made("results/study.json"))["synthetic"]

    def reference(self) -> "Reference":
        """Each scale's splits and truth."""
        from lapbench.difficulty.folds import Splits
        from lapbench.difficulty.predictions import Reference

        scales = self.params.read("scales", Names)
        if not scales:
            raise UserError(f"{self.params.path}: scales is empty, so the study has no grades to score against")
        splits = {scale: Splits.load(self._made(f"work/splits/{scale}.parquet").parents[2], scale) for scale in scales}
        return Reference(splits, self.params.read("frames.w_max", int))
