"""One scale's cases, from which any number of SurgPrOD models are trained and cached."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from lapbench.core.files import Cache, write_json
from lapbench.core.params import RunParams
from lapbench.core.workers import fill_cache
from lapbench.difficulty.folds import Fold, Predict, Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.grader import Card, Grader
from lapbench.difficulty.settings import Snapshots, TrainParams, TransformerParams
from lapbench.difficulty.training import fit
from lapbench.nets.hardware import Hardware, set_up
from lapbench.nets.weights import read_checkpoint

Cell = tuple[Snapshots, Fold, int]
"""A kind of model, its fold and its seed."""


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

    def checkpoints(self, kinds: Iterable[Snapshots], folds: Sequence[Fold]) -> dict[Cell, Path]:
        """Each kind of model on each fold with each seed. Those that are not in the cache are trained side by side."""
        keys, hardware = {}, self.hardware
        for snapshots, fold, seed in product(kinds, folds, self.seeds):
            card = Card(
                **self.footage.for_card,
                grades=self.splits.grades,
                components=self.train.components,
                end_to_end=self.train.end_to_end,
                snapshots=snapshots,
                transformer=self.transformer,
            )
            keys[snapshots, fold, seed] = (card, self.train, seed, hardware, self.footage.seen_in(fold))

        def make(cell: Cell, path: Path, run: RunParams) -> None:
            (snapshots, fold, seed), unfinished = cell, self.cache.path(key := keys[cell], ".unfinished")
            clips = {part: self.footage.clips(fold.cases[part]) for part in ("train", "val")}
            label = f"Training on {self.splits.scale} with {snapshots}"
            grader, record = fit(key[0], self.train, clips, fold.ranks, seed, set_up(run), label, unfinished)
            grader.save(path, **record)

        run = self.run
        if self.train.end_to_end and run.engine == "local":  # One such training takes much of a machine's memory.
            run = run.alone(run.cores)
        label, needs = f"Training on {self.splits.scale}", {"network": True, "training": True}
        paths = fill_cache(self.cache, keys, ".pt", make, run, label, **needs)
        for key in keys.values():
            self.cache.path(key, ".unfinished").unlink(missing_ok=True)
        return paths

    def predictor(self, checkpoint: Path) -> Predict:
        grader = Grader.load(checkpoint)
        hardware = self.hardware if self.train.end_to_end else set_up(self.run.alone(1))
        return lambda cases: np.stack([grader.predict(clip, hardware) for clip in self.footage.clips(cases)])

    def enter(self, rows: Mapping[Path, Snapshots], **about: Any) -> dict[Path, Path]:
        """Writes each row's predictions and record to its folder, and returns its model of the single split."""
        paths = self.checkpoints(rows.values(), self.splits.folds)
        first = {out: paths[snapshots, self.splits.folds[0], self.seeds[0]] for out, snapshots in rows.items()}
        for out, snapshots in rows.items():
            self.splits.run(lambda *which, kind=snapshots: self.predictor(paths[kind, *which]), self.seeds, out)
            saved = read_checkpoint(first[out])
            write_json(out / "about.json", {name: saved[name] for name in ("history", "peak_bytes")} | about)
        return first
