"""One scale's cases, from which any number of SurgPrOD models are trained and cached."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.files import Cache, read_json
from lapbench.data.splits import PARTS
from lapbench.difficulty.grader import Card, Grader
from lapbench.difficulty.predictions import Predictions
from lapbench.difficulty.settings import Snapshots, TrainParams, TransformerParams
from lapbench.difficulty.training import fit
from lapbench.nets.hardware import Hardware


@dataclass
class Experiment:
    split: pd.DataFrame
    frames_folder: Path
    features_folder: Path
    transformer: TransformerParams
    train: TrainParams
    hardware: Hardware
    cache: Cache

    def __post_init__(self) -> None:
        self._about = read_json(self.features_folder / "about.json")
        parts = {part: self.split[self.split["part"] == part] for part in PARTS}
        folder = self.frames_folder if self.train.end_to_end else self.features_folder
        self.grades = sorted(set(parts["train"]["grade"].tolist()))
        self._cases = {part: rows["case"].tolist() for part, rows in parts.items()}
        self._ranks = {part: np.searchsorted(self.grades, rows["grade"]) for part, rows in parts.items()}
        self._clips = {
            part: [np.load(folder / f"{case}.npy", mmap_mode="r") for case in cases]
            for part, cases in self._cases.items()
        }

    def checkpoint(self, snapshots: Snapshots, label: str) -> Path:
        """The trained model, with its `history`. Test cases play no part."""
        card = Card(
            **{name: self._about[name] for name in ("synthetic", "frames", "backbone", "channels")},
            grades=self.grades,
            components=self.train.components,
            end_to_end=self.train.end_to_end,
            snapshots=snapshots,
            transformer=self.transformer,
        )

        def make(path: Path) -> None:
            grader, history = fit(card, self.train, self._clips, self._ranks, self.hardware, label)
            grader.save(path, history=history)

        seen = [
            ([self._about["keys"][case] for case in self._cases[part]], self._ranks[part].tolist())
            for part in ("train", "val")
        ]
        return self.cache.get((card, self.train, self.hardware, seen), ".pt", make)

    def predict(self, checkpoint: Path, part: str) -> Predictions:
        grader = Grader.load(checkpoint)
        probabilities = np.stack([grader.predict(clip, self.hardware) for clip in self._clips[part]])
        return Predictions(self._cases[part], self.grades, self._ranks[part], probabilities)
