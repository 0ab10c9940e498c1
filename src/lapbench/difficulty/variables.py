"""Preoperative variables as numbers for a model."""

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.params import Section


class Variable(Section):
    """A number, standardised, or with `category` whether the variable has that value. A missing value is the mean."""

    name: str
    category: str | None
    mean: float
    spread: float

    def raw(self, cases: pd.DataFrame) -> pd.Series:
        values = cases[self.name]
        if self.category is not None:
            return (values == self.category).astype(float).where(values.notna())
        if values.dtype == object and values.notna().any():
            raise UserError(f"the cases table holds text under {self.name}, but the model was trained on numbers")
        return values.astype(float)


def describe(train: pd.DataFrame) -> list[Variable]:
    variables = []
    for name, values in train.items():
        for category in sorted(values.dropna().unique()) if values.dtype == object else [None]:
            raw = Variable(name=name, category=category, mean=0, spread=1).raw(train)
            if raw.std() > 0:
                variables.append(Variable(name=name, category=category, mean=raw.mean(), spread=raw.std()))
    return variables


def standardise(variables: list[Variable], cases: pd.DataFrame) -> np.ndarray:
    """(cases, variables)."""
    columns = [((each.raw(cases) - each.mean) / each.spread).fillna(0) for each in variables]
    return np.array(columns, np.float32).T.reshape(len(cases), len(variables))
