"""Splits into training, validation and test. The unit is always the operation, or a group of operations."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from lapbench.core.errors import UserError, some
from lapbench.core.files import digest
from lapbench.core.params import Section

PARTS = ("train", "val", "test")
# The APM paper's 70/15/15.
PAPER_CUTS = (0.7, 0.85)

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
    shuffle_grades: bool

    @model_validator(mode="after")
    def leave_training_cases(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test leave no cases to train on")
        return self


Part = Share | Annotated[list[str], Field(min_length=1)] | Literal["published"]
Holdouts = list[Annotated[str, Field(pattern=r"^(operation|frame|fold_[1-9]\d*_of_[1-9]\d*)$")]]


class HoldoutParams(Section):
    seed: int
    val: Part
    test: Part
    fps: PositiveFloat


def deal(counts: pd.DataFrame, shares: Sequence[float], salt: object, fixed: Mapping[str, int]) -> dict[str, int]:
    """The pile of each unit, given its count of each kind. A unit goes where its kinds are most lacking."""
    own = dict(zip(counts.index, counts.to_numpy(float), strict=True))
    wanted = np.outer(shares, counts.sum())
    held, piles = np.zeros_like(wanted), {}
    for unit in sorted(own, key=lambda unit: (unit not in fixed, digest(salt, unit))):
        lack = (wanted - held).round(9)
        new_kinds = (held == 0) @ (own[unit] > 0).astype(int)
        need = list(zip(np.array(shares) > 0, new_kinds, lack @ own[unit], lack.sum(1), strict=True))
        piles[unit] = fixed.get(unit, need.index(max(need)))
        held[piles[unit]] += own[unit]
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


def stratified_split(votes: pd.DataFrame, params: SplitParams, scale: str, ledger: Ledger) -> pd.DataFrame:
    """Repeats the rows of `votes` (`case, key, group, grade`) for each `repeat` and `fold`, and adds `part`.

    Repeat 0 is the single split; there, cases of a grade with fewer than `min_cases` get `rare`, and take no further
    part. In cross-validation the fold after the test fold validates.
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
    shares = [1 - params.val - params.test, params.val, params.test]
    piles = _piles(cases, shares, f"{how}, val {params.val}, test {params.test}", ledger, scale)
    tables = [votes.assign(repeat=0, fold=0, part=piles.map(PARTS.__getitem__)).fillna({"part": "rare"})]
    for repeat in range(1, params.repeats + 1):
        shares = [1 / params.folds] * params.folds
        piles = _piles(cases, shares, f"{how}, {params.folds} folds, repeat {repeat}", ledger, scale)
        for fold in range(params.folds):
            part = piles.map({fold: "test", (fold + 1) % params.folds: "val"}).fillna("train")
            tables.append(cases.assign(repeat=repeat, fold=fold + 1, part=part))
    return pd.concat(tables, ignore_index=True).drop(columns=["key", "group"])


def shuffle_grades(split: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A control: gives each case the grade of another in its part of the single split. No method can beat chance."""
    single = split[split["repeat"] == 0].set_index("case")
    grades = single.groupby("part")["grade"].transform(np.random.default_rng(seed).permutation)
    return split.assign(grade=split["case"].map(grades), shuffled=True)


def _by_operation(boxes: pd.DataFrame, shown: pd.DataFrame, params: HoldoutParams) -> dict[str, int]:
    named, shares = [], []
    for pile, value in enumerate((params.val, params.test), 1):
        if value == "published":
            if "part" not in boxes:
                raise UserError("params.yaml: holdout is `published`, but this format of data has no published split")
            value = sorted(set(boxes.loc[boxes["part"] == PARTS[pile], "case"]))
        shares.append(value if isinstance(value, float) else len(value) / len(shown))
        named += [] if isinstance(value, float) else [(case, pile) for case in value]
    if unknown := sorted({case for case, _ in named} - set(shown.index)):
        raise UserError(f"params.yaml: holdout names {some(unknown)}, but the cases with boxes are {some(shown.index)}")
    if len(fixed := dict(named)) < len(named):
        raise UserError("params.yaml: holdout names a case twice; an operation can be in one part only")
    # A part that is given by name takes no other case.
    wanted = np.where(np.isin(range(3), list(fixed.values())), 0, [round(1 - sum(shares), 6), *shares]).clip(0)
    return deal(shown.drop(list(fixed)), (wanted / (wanted.sum() or 1)).tolist(), params.seed, {}) | fixed


def holdout_split(boxes: pd.DataFrame, params: HoldoutParams, kind: str = "operation") -> pd.Series:
    """Each row's part. Operations are dealt so that every part has every tool, as far as they allow.

    `frame` deals single frames as the APM paper does. `fold_2_of_4` is one fold of a cross-validation by operation.
    """
    if kind == "frame":
        frames = boxes.groupby(["case", "frame"]).ngroup()
        drawn = np.random.default_rng(params.seed).permutation(frames.nunique())[frames] / frames.nunique()
        return pd.Series(np.array(PARTS)[np.searchsorted(PAPER_CUTS, drawn, "right")], boxes.index)
    shown = pd.crosstab(boxes["case"], boxes["tool"].fillna("")).clip(upper=1)
    if kind == "operation":
        piles = _by_operation(boxes, shown, params)
    else:
        fold, folds = map(int, kind.split("_")[1::2])
        dealt = deal(shown, [1 / folds] * folds, params.seed, {})
        piles = {case: {fold - 1: 2, fold % folds: 1}.get(pile, 0) for case, pile in dealt.items()}
    # With nothing left to train on, a detector can still be taken as it is.
    if not {1, 2} <= set(piles.values()):
        raise UserError(
            f"boxes from {len(shown)} operations are too few for the holdout {kind}: training, validation and test "
            "each need one of their own"
        )
    return boxes["case"].map(piles).map(PARTS.__getitem__)
