"""Splits into training, validation and test. The unit is always the operation, or a group of operations."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, model_validator

from lapbench.core.errors import UserError
from lapbench.core.files import digest
from lapbench.core.params import Section
from lapbench.data.outcomes import Length, Number, Outcome, cuts_of, graded_by_training_cases, grades_of
from lapbench.data.split_lists import listed_split
from lapbench.data.votes import Ties, vote

PARTS = ("train", "val", "test")

Share = Annotated[float, Field(gt=0, lt=1)]
Ledger = dict[str, dict[str, int]]
"""For each way of splitting that was ever used, the pile that each recording was dealt to."""


class SplitParams(Section):
    seed: int
    val: Share
    test: Share
    min_cases: Annotated[int, Field(ge=len(PARTS))]
    repeats: NonNegativeInt
    folds: Annotated[int, Field(ge=len(PARTS))]
    group_by: str | None
    lists: str | None
    ties: Ties
    shuffle_grades: bool

    @model_validator(mode="after")
    def leave_training_cases(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test leave no cases to train on")
        return self


def deal(counts: pd.DataFrame, shares: Sequence[float], salt: object, fixed: Mapping[str, int]) -> dict[str, int]:
    """The pile of each unit, given its count of each kind. A unit goes where its kinds are most lacking."""
    kinds_of = dict(zip(counts.index, counts.to_numpy(float), strict=True))
    wanted = np.outer(shares, counts.sum())
    held = np.zeros_like(wanted)
    is_open = np.array(shares) > 0
    piles = {}
    # Fixed units come first, and the others in an order that their names and the salt decide.
    for unit in sorted(kinds_of, key=lambda unit: (unit not in fixed, digest(salt, unit))):
        kinds = kinds_of[unit]
        lack = (wanted - held).round(9)
        new_kinds = (held == 0) @ (kinds > 0).astype(int)
        # Piles are compared on these in turn: open at all, kinds that it has none of, lack of these kinds, any lack.
        need = list(zip(is_open, new_kinds, lack @ kinds, lack.sum(1), strict=True))
        piles[unit] = fixed.get(unit, need.index(max(need)))
        held[piles[unit]] += kinds
    return piles


def _piles(cases: pd.DataFrame, shares: Sequence[float], how: str, ledger: Ledger, scale: str) -> pd.Series:
    """Deals the cases that the ledger does not know yet, and enters them in it."""
    known = ledger.setdefault(how, {})
    before = cases.assign(pile=cases["key"].map(known)).dropna(subset="pile").groupby("group")["pile"]
    if (before.nunique() > 1).any():
        raise UserError(
            f"{scale}: the groups have changed, so that one now lies on both sides of the split in "
            f"splits/{scale}.json. Change split.seed to split afresh"
        )
    fixed = before.first().astype(int).to_dict()
    piles = cases["group"].map(deal(pd.crosstab(cases["group"], cases["grade"]), shares, how, fixed))
    if piles.nunique() < len(shares):
        raise UserError(f"{scale}: {cases['group'].nunique()} cases or groups cannot fill {len(shares)} parts ({how})")
    ledger[how] = dict(sorted((known | dict(zip(cases["key"], piles.tolist(), strict=True))).items()))
    return piles


def _folds(cases: pd.DataFrame, piles: pd.Series, repeat: int) -> list[pd.DataFrame]:
    """One repeat of cross-validation, in which the fold after the test fold validates."""
    count = piles.nunique()
    tables = []
    for fold in range(count):
        part = piles.map({fold: "test", (fold + 1) % count: "val"}).fillna("train")
        tables.append(cases.assign(repeat=repeat, fold=fold + 1, part=part))
    return tables


def stratified_split(
    votes: pd.DataFrame, params: SplitParams, scale: str, ledger: Ledger, lists: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Repeats the rows of `votes` (`case, key, group, grade`) for each `repeat` and `fold`, and adds `part`.

    Repeat 0 is the single split; there, cases of a grade with fewer than `min_cases` get `rare`, and take no further
    part. The user's `lists` give the single split and, if they have folds, the one repeat of cross-validation.
    """
    common = votes.groupby("grade")["case"].transform("size") >= params.min_cases
    cases = votes[common]
    if cases["grade"].nunique() < 2:
        counts = ", ".join(f"grade {grade}: {count}" for grade, count in votes.groupby("grade").size().items())
        raise UserError(
            f"{scale}: needs two grades with at least {params.min_cases} cases each (split.min_cases); "
            f"found {counts or 'no case that lasts to the last window'}"
        )
    how = f"seed {params.seed}, by {params.group_by or 'case'}"
    listed_folds = None
    if lists is None:
        shares = [1 - params.val - params.test, params.val, params.test]
        piles = _piles(cases, shares, f"{how}, val {params.val}, test {params.test}", ledger, scale)
        parts = piles.map(dict(enumerate(PARTS)))
    else:
        parts, listed_folds = listed_split(cases, lists, scale)
    tables = [votes.assign(repeat=0, fold=0, part=parts).fillna({"part": "rare"})]
    if listed_folds is not None:
        tables += _folds(cases, listed_folds, repeat=1)
    else:
        for repeat in range(1, params.repeats + 1):
            shares = [1 / params.folds] * params.folds
            piles = _piles(cases, shares, f"{how}, {params.folds} folds, repeat {repeat}", ledger, scale)
            tables += _folds(cases, piles, repeat)
    return pd.concat(tables, ignore_index=True).drop(columns=["key", "group"])


def shuffle_grades(split: pd.DataFrame, seed: int, column: str = "grade") -> pd.DataFrame:
    """A control: gives each case the grade of another in its part of the single split. No method can beat chance."""
    single = split[split["repeat"] == 0].set_index("case")
    shuffled = single.groupby("part")[column].transform(np.random.default_rng(seed).permutation)
    return split.assign(**{column: split["case"].map(shuffled)}, shuffled=True)


def split_scale(
    ratings: pd.DataFrame,
    cases: pd.DataFrame,
    params: SplitParams,
    scale: str,
    ledger: Ledger,
    lists: pd.DataFrame,
    outcome: Outcome | None,
) -> pd.DataFrame:
    """From one scale's ratings to its split. `cases` has `case, video, key, group`.

    A number's classes over all cases serve only to spread the cases evenly. Its grades come from each fold's own.
    """
    number = outcome if isinstance(outcome, Number | Length) else None
    if number and len(ratings):
        classes = grades_of(ratings["value"], cuts_of(ratings["value"], number.classes))
        votes = ratings[["case", "value"]].assign(grade=classes, majority=True).sort_values("case")
    else:
        votes = vote(ratings, params.ties)
    split = stratified_split(votes.merge(cases), params, scale, ledger, lists if params.lists else None)
    if params.shuffle_grades:
        split = shuffle_grades(split, params.seed, "value" if number else "grade")
    return graded_by_training_cases(split, number.classes, scale) if number else split
