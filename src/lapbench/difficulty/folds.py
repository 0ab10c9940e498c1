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


@dataclass(frozen=True)
class Estimates:
    """What a method that estimates a number says of some cases."""

    probabilities: np.ndarray
    """(cases, windows, grades)."""
    columns: Mapping[str, np.ndarray]
    """Further columns of the predictions table, each (cases, windows)."""


Predict = Callable[[Sequence[str]], np.ndarray]
"""Cases to their probabilities, (cases, windows, grades)."""
Estimate = Callable[[Sequence[str]], Estimates]


@dataclass(frozen=True)
class Splits:
    scale: str
    table: pd.DataFrame
    """`case, video, grade, repeat, fold, part`. A number has `value` too, and its grades vary by fold."""

    @classmethod
    def load(cls, path: Path) -> "Splits":
        """From the split stage's file, which is named after its scale."""
        return cls(path.stem, pd.read_parquet(path))

    @cached_property
    def single(self) -> pd.DataFrame:
        """The rows of the single split, by case, for the cases that take part."""
        return self.table[(self.table["repeat"] == 0) & (self.table["part"] != "rare")].set_index("case")

    @cached_property
    def truth(self) -> dict[str, int]:
        """The grade of each case that takes part, as the single split has it."""
        return self.single["grade"].to_dict()

    @cached_property
    def values(self) -> pd.Series | None:
        """Each case's number, if the outcome is one."""
        return self.single.get("value")

    @cached_property
    def grades(self) -> list[int]:
        return sorted(set(self.truth.values()))

    @cached_property
    def folds(self) -> list[Fold]:
        folds = []
        for (repeat, number), rows in self.table.groupby(["repeat", "fold"]):
            parts = {part: rows[rows["part"] == part] for part in PARTS}
            cases = {part: members["case"].tolist() for part, members in parts.items()}
            ranks = {part: np.searchsorted(self.grades, members["grade"]) for part, members in parts.items()}
            folds.append(Fold(repeat, number, cases, ranks))
        return folds

    def table_of(self, cases: Sequence[str], ranks: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
        """The predictions table of one run, given the true (cases,) ranks and (cases, windows, grades) answers."""
        windows = probabilities.shape[1]
        keys = pd.MultiIndex.from_product([cases, range(1, windows + 1)], names=["case", "window"])
        table = keys.to_frame(index=False).assign(truth=np.array(self.grades)[ranks].repeat(windows))
        if self.values is not None:
            table["value"] = table["case"].map(self.values)
        return table.assign(**{f"p_{grade}": probabilities[..., at].ravel() for at, grade in enumerate(self.grades)})

    def _files(self, fold: Fold) -> dict[str, str]:
        """The part that goes into each file. A yes or no needs each fold's validation cases for its threshold."""
        if not fold.repeat:
            return {"val": "val", "test": "test"}
        return {"cv": "test", "cv_val": "val"} if len(self.grades) == 2 else {"cv": "test"}

    def run(self, train: Callable[[Fold, int], Predict | Estimate], seeds: Sequence[int], out: Path) -> None:
        """Trains on every fold with every seed, and writes `val.csv`, `test.csv` and, with repeats, `cv.csv`."""
        tables: dict[str, list[pd.DataFrame]] = {}
        for fold in self.folds:
            for seed in seeds:
                predict = train(fold, seed)
                for name, part in self._files(fold).items():
                    answers = predict(fold.cases[part])
                    if not isinstance(answers, Estimates):
                        answers = Estimates(answers, {})
                    table = self.table_of(fold.cases[part], fold.ranks[part], answers.probabilities)
                    table = table.assign(**{column: values.ravel() for column, values in answers.columns.items()})
                    table = table.assign(scale=self.scale, repeat=fold.repeat, fold=fold.number, seed=seed)
                    tables.setdefault(name, []).append(table)
        for name, parts in tables.items():
            write_text(out / f"{name}.csv", to_csv(pd.concat(parts)))
