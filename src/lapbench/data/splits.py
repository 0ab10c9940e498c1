"""Splits into training, validation and test. The unit is always the operation."""

from collections.abc import Sequence
from typing import Annotated, Self

import pandas as pd
from pydantic import Field, PositiveFloat, model_validator

from lapbench.core.errors import UserError, some
from lapbench.core.files import digest
from lapbench.core.params import Section

PARTS = ("train", "val", "test")

Share = Annotated[float, Field(gt=0, lt=1)]


class SplitParams(Section):
    seed: int
    val: Share
    test: Share
    min_cases: Annotated[int, Field(ge=len(PARTS))]

    @model_validator(mode="after")
    def leave_training_cases(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test leave no cases to train on")
        return self


class HoldoutParams(Section):
    seed: int
    val: Share | Annotated[list[str], Field(min_length=1)]
    test: Share | Annotated[list[str], Field(min_length=1)]
    fps: PositiveFloat


def _shuffled(cases: Sequence[str], seed: int) -> list[str]:
    """An order in which each case's place relative to the others does not depend on who else is there."""
    return sorted(cases, key=lambda case: digest(seed, case))


def _deal(cases: Sequence[str], shares: dict[str, float], total: int) -> dict[str, str]:
    """Gives each named part its share of `total`, at least one case, and training the rest."""
    parts: dict[str, str] = {}
    left = list(cases)
    for done, (part, share) in enumerate(shares.items()):
        count = max(1, min(round(share * total), len(left) - (len(shares) - done)))
        parts |= dict.fromkeys(left[:count], part)
        left = left[count:]
    return parts | dict.fromkeys(left, "train")


def stratified_split(votes: pd.DataFrame, params: SplitParams, scale: str) -> pd.DataFrame:
    """Adds `part`. Cases of a grade with fewer than `min_cases` get `rare`, and take no further part."""
    parts: dict[str, str] = {}
    for _, cases in votes.groupby("grade")["case"]:
        if len(cases) >= params.min_cases:
            parts |= _deal(_shuffled(cases, params.seed), {"test": params.test, "val": params.val}, len(cases))
    split = votes.assign(part=votes["case"].map(parts).fillna("rare"))
    if split.loc[split["part"] == "train", "grade"].nunique() < 2:
        counts = ", ".join(f"grade {grade}: {count}" for grade, count in votes.groupby("grade").size().items())
        raise UserError(
            f"{scale}: needs two grades with at least {params.min_cases} cases each (split.min_cases); "
            f"found {counts or 'no case that lasts to the last window'}"
        )
    return split


def holdout_split(cases: Sequence[str], params: HoldoutParams) -> dict[str, str]:
    """The part of each case that has boxes."""
    wanted = {"test": params.test, "val": params.val}
    named = [(case, part) for part, value in wanted.items() if isinstance(value, list) for case in value]
    parts = dict(named)
    if unknown := sorted(set(parts) - set(cases)):
        raise UserError(f"params.yaml: holdout names {some(unknown)}, but the cases with boxes are {some(cases)}")
    if len(parts) < len(named):
        raise UserError("params.yaml: holdout names a case twice; an operation can be in one part only")
    shares = {part: value for part, value in wanted.items() if isinstance(value, float)}
    parts |= _deal(_shuffled([case for case in cases if case not in parts], params.seed), shares, len(cases))
    if set(parts.values()) != set(PARTS):
        raise UserError(
            f"boxes from {len(cases)} operations are too few: training, validation and test each need one of their own"
        )
    return dict(sorted(parts.items()))
