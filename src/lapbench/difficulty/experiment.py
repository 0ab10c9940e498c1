"""One scale's cases, from which any number of SurgPrOD models are trained and cached."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lapbench.core.files import Cache, write_json
from lapbench.core.params import RunParams
from lapbench.core.workers import fill_cache
from lapbench.difficulty.calibration import calibrate
from lapbench.difficulty.folds import Fold, Predict, Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.grader import Grader, SurgProdCard
from lapbench.difficulty.settings import Snapshots, TrainParams, TransformerParams
from lapbench.difficulty.training import fit
from lapbench.nets.hardware import Hardware, set_up
from lapbench.nets.weights import read_checkpoint


@dataclass(frozen=True)
class Means:
    """What the evidence model has and a reduced SurgPrOD lacks, besides an ordinal head."""

    components: int
    members: int
    temperature_prior: float


@dataclass(frozen=True)
class Design:
    """A kind of SurgPrOD."""

    snapshots: Snapshots
    means: Means | None = None


class Training(NamedTuple):
    design: Design
    fold: Fold
    seed: int


@dataclass(frozen=True)
class Experiment:
    splits: Splits
    footage: Footage
    transformer: TransformerParams
    train: TrainParams
    seeds: list[int]
    run: RunParams
    cache: Cache

    @property
    def hardware(self) -> Hardware:
        return set_up(self.run)

    def _card(self, design: Design) -> SurgProdCard:
        means = design.means
        return SurgProdCard(
            **self.footage.for_card,
            grades=self.splits.grades,
            components=means.components if means else self.train.components,
            end_to_end=self.train.end_to_end,
            snapshots=design.snapshots,
            transformer=self.transformer,
            members=means.members if means else 1,
            ordinal_head=means is not None,
        )

    def _fit(self, training: Training, unfinished: Path, out: Path, hardware: Hardware) -> None:
        design, fold, seed = training
        clips = {part: self.footage.clips(fold.cases[part]) for part in ("train", "val")}
        label = f"Training on {self.splits.scale} with {design.snapshots}"
        grader, record = fit(self._card(design), self.train, clips, fold.ranks, seed, hardware, label, unfinished)
        if design.means:
            validation = np.stack([grader.predict(clip, hardware) for clip in clips["val"]])
            temperature = calibrate(validation, fold.ranks["val"], design.means.temperature_prior)
            grader.card = grader.card.model_copy(update={"temperature": temperature})
        grader.save(out, history=record.history, peak_bytes=record.peak_bytes)

    def checkpoints(self, designs: Iterable[Design], folds: Sequence[Fold]) -> dict[Training, Path]:
        """Each design on each fold with each seed. Those that are not in the cache are trained side by side."""
        hardware = self.hardware
        slowest_first = sorted(designs, key=lambda design: design.means is None)
        keys = {}
        for design, fold, seed in product(slowest_first, folds, self.seeds):
            key = (self._card(design), design.means, self.train, seed, hardware, self.footage.seen_in(fold))
            keys[Training(design, fold, seed)] = key

        def make(training: Training, path: Path, run: RunParams) -> None:
            self._fit(training, self.cache.path(keys[training], ".unfinished"), path, set_up(run))

        run = self.run
        if self.train.end_to_end and run.engine == "local":  # One such training takes much of a machine's memory.
            run = run.alone(run.cores)
        label = f"Training on {self.splits.scale}"
        paths = fill_cache(self.cache, keys, ".pt", make, run, label, network=True, training=True)
        for key in keys.values():
            self.cache.path(key, ".unfinished").unlink(missing_ok=True)
        return paths

    def predictor(self, checkpoint: Path) -> Predict:
        """A trained model as a function of cases."""
        grader = Grader.load(checkpoint)
        hardware = self.hardware if self.train.end_to_end else set_up(self.run.alone(1))
        return lambda cases: np.stack([grader.predict(clip, hardware) for clip in self.footage.clips(cases)])

    def enter(self, rows: Mapping[Path, Design], **about: Any) -> dict[Path, Path]:
        """Writes each row's predictions and record to its folder, and returns its model of the single split."""
        paths = self.checkpoints(rows.values(), self.splits.folds)

        def trained(design: Design, fold: Fold, seed: int) -> Predict:
            return self.predictor(paths[Training(design, fold, seed)])

        models = {}
        for out, design in rows.items():
            self.splits.run(partial(trained, design), self.seeds, out)
            models[out] = paths[Training(design, self.splits.folds[0], self.seeds[0])]
            saved = read_checkpoint(models[out])
            facts = {
                "history": saved["history"],
                "peak_bytes": saved["peak_bytes"],
                "inputs": self.footage.inputs,
                "reduced": design.means is None and not self.train.end_to_end,
                "snapshots": design.snapshots.model_dump(),
                "first_full_window": design.snapshots.first_full_window(self.footage.frames),
            }
            write_json(out / "about.json", facts | about)
        return models
