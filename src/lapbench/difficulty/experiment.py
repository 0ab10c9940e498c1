"""One scale's cases, from which any number of SurgPrOD models are trained and cached."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lapbench.core.files import Cache, write_json
from lapbench.difficulty.folds import Fold, Predict, Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.grader import Card, Grader
from lapbench.difficulty.settings import Snapshots, TrainParams, TransformerParams
from lapbench.difficulty.training import fit
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import read_checkpoint


@dataclass(frozen=True)
class Experiment:
    splits: Splits
    footage: Footage
    transformer: TransformerParams
    train: TrainParams
    seeds: list[int]
    hardware: Hardware
    cache: Cache

    def checkpoint(self, snapshots: Snapshots, fold: Fold, seed: int, name: str) -> Path:
        card = Card(
            **self.footage.for_card,
            grades=self.splits.grades,
            components=self.train.components,
            end_to_end=self.train.end_to_end,
            snapshots=snapshots,
            transformer=self.transformer,
        )
        key = (card, self.train, seed, self.hardware, self.footage.seen_in(fold))
        unfinished = self.cache.path(key, ".unfinished")

        def make(path: Path) -> None:
            clips = {part: self.footage.clips(fold.cases[part]) for part in ("train", "val")}
            label = f"Training {name} on {self.splits.scale}"
            grader, record = fit(card, self.train, clips, fold.ranks, seed, self.hardware, label, unfinished)
            grader.save(path, **record)

        path = self.cache.get(key, ".pt", make)
        unfinished.unlink(missing_ok=True)
        return path

    def predictor(self, snapshots: Snapshots, fold: Fold, seed: int, name: str) -> Predict:
        grader = Grader.load(self.checkpoint(snapshots, fold, seed, name))
        return lambda cases: np.stack([grader.predict(clip, self.hardware) for clip in self.footage.clips(cases)])

    def enter(self, snapshots: Snapshots, out: Path, **about: Any) -> Path:
        """Writes one row's predictions and record to `out`, and returns its model of the single split."""
        self.splits.run(lambda fold, seed: self.predictor(snapshots, fold, seed, out.name), self.seeds, out)
        first = self.checkpoint(snapshots, self.splits.folds[0], self.seeds[0], out.name)
        saved = read_checkpoint(first)
        write_json(out / "about.json", {name: saved[name] for name in ("history", "peak_bytes")} | about)
        return first
