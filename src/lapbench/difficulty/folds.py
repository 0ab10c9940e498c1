"""One scale's splits, and the one loop that takes a method through all of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.files import write_text
from lapbench.data.splits import PARTS
from lapbench.data.tables import to_csv


@dataclass(frozen=True)
class Fold:
    """The cases of each part, and their grades as ranks. Repeat 0 is the single split."""

    repeat: int
    number: int
    cases: Mapping[str, list[str]] = field(compare=False)
    ranks: Mapping[str, np.ndarray] = field(compare=False)


Predict = Callable[[Sequence[str]], np.ndarray]
"""Cases to their probabilities, (cases, windows, grades)."""


@dataclass(frozen=True)
class Splits:
    scale: str
    table: pd.DataFrame
    """`case, video, grade, repeat, fold, part`."""

    @classmethod
    def load(cls, study: Path, scale: str) -> "Splits":
        return cls(scale, pd.read_parquet(study / "work/splits" / f"{scale}.parquet"))

    @cached_property
    def truth(self) -> dict[str, int]:
        """The grade of each case that takes part."""
        return self.table[self.table["part"] != "rare"].set_index("case")["grade"].to_dict()

    @cached_property
    def grades(self) -> list[int]:
        return sorted(set(self.truth.values()))

    @cached_property
    def folds(self) -> list[Fold]:
        folds = []
        for (repeat, number), rows in self.table.groupby(["repeat", "fold"]):
            parts = {part: rows[rows["part"] == part] for part in PARTS}
            ranks = {part: np.searchsorted(self.grades, own["grade"]) for part, own in parts.items()}
            folds.append(Fold(repeat, number, {part: own["case"].tolist() for part, own in parts.items()}, ranks))
        return folds

    def table_of(self, cases: Sequence[str], probabilities: np.ndarray) -> pd.DataFrame:
        """The predictions table of one run."""
        keys = pd.MultiIndex.from_product([cases, range(1, probabilities.shape[1] + 1)], names=["case", "window"])
        table = keys.to_frame(index=False).assign(truth=lambda rows: rows["case"].map(self.truth))
        return table.assign(**{f"p_{grade}": probabilities[..., at].ravel() for at, grade in enumerate(self.grades)})

    def run(self, train: Callable[[Fold, int], Predict], seeds: Sequence[int], out: Path) -> None:
        """Trains on every fold with every seed, and writes `val.csv`, `test.csv` and, with repeats, `cv.csv`."""
        tables: dict[str, list[pd.DataFrame]] = {}
        for fold in self.folds:
            for seed in seeds:
                predict = train(fold, seed)
                for name, part in [("cv", "test")] if fold.repeat else [("val", "val"), ("test", "test")]:
                    table = self.table_of(fold.cases[part], predict(fold.cases[part]))
                    keys = {"scale": self.scale, "repeat": fold.repeat, "fold": fold.number, "seed": seed}
                    tables.setdefault(name, []).append(table.assign(**keys))
        for name, parts in tables.items():
            write_text(out / f"{name}.csv", to_csv(pd.concat(parts)))
