"""Which operations a detector learns from, and which are kept from it."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from lapbench.core.errors import UserError, some
from lapbench.core.naming import same_name
from lapbench.core.params import Section
from lapbench.core.progress import say
from lapbench.data.catalog import Catalog, Entry
from lapbench.data.splits import PARTS, Share, deal

# The APM paper's 70/15/15.
PAPER_CUTS = (0.7, 0.85)
TRAIN, VAL, TEST = range(3)

Part = Share | Annotated[list[str], Field(min_length=1)] | Literal["published"]
Holdouts = list[Annotated[str, Field(pattern=r"^(operation|frame|fold_[1-9]\d*_of_[1-9]\d*)$")]]


class HoldoutParams(Section):
    seed: int
    val: Part
    test: Part
    fps: PositiveFloat


def _is_called(case: str, entry: Entry, name: str) -> bool:
    names = (case, entry.operation, entry.name, entry.name.removeprefix(f"{entry.source}/"))
    return same_name(name) in map(same_name, names)


def _selected(selector: str, catalog: Catalog) -> list[str]:
    """The cases that `NAME`, `site:SITE`, `source:SOURCE`, `SOURCE/NAME` or `SOURCE/PUBLISHED_PART` stands for."""
    entries = catalog.cases.items()
    source, _, name = selector.removeprefix("source:").partition("/")
    if selector.startswith("site:"):
        found = [case for case, entry in entries if entry.site == selector.removeprefix("site:")]
    elif not name and not selector.startswith("source:"):
        found = [case for case, entry in entries if _is_called(case, entry, selector)]
    elif source in catalog.absent_sources:
        return []
    else:
        of_source = [(case, entry) for case, entry in entries if entry.source == source]
        if name in PARTS and any(entry.published_part for _, entry in of_source):
            return [case for case, entry in of_source if entry.published_part == name]
        found = [case for case, entry in of_source if not name or _is_called(case, entry, name)]
        if of_source and not found and all(entry.optional_source for _, entry in of_source):
            say(f"holdout names {selector}, which this copy of {source} does not hold.")
            return []
    if not found:
        names = [entry.name for entry in catalog.cases.values()]
        raise UserError(f"params.yaml: holdout names {selector}, but the labelled cases are {some(names)}")
    return found


def _named_cases(value: Sequence[str] | Literal["published"], part: str, catalog: Catalog) -> list[str]:
    if value != "published":
        return [case for selector in value for case in _selected(selector, catalog)]
    if not any(entry.published_part for entry in catalog.cases.values()):
        raise UserError("params.yaml: holdout is `published`, but this format of data has no published split")
    return [case for case, entry in catalog.cases.items() if entry.published_part == part]


def _units(catalog: Catalog) -> pd.Series:
    """By case, what must lie on one side of the split: its group if there is one, or else its operation."""
    groups: dict[str, str] = {}
    for entry in catalog.cases.values():
        if entry.group and groups.setdefault(entry.operation, entry.group) != entry.group:
            raise UserError(f"{entry.name}: is in two groups of split.group_by, one in each source that shows it")
    operations = {case: entry.operation or case for case, entry in catalog.cases.items()}
    return pd.Series({case: groups.get(operation, operation) for case, operation in operations.items()})


def _labels_shown(boxes: pd.DataFrame, catalog: Catalog, units: pd.Series) -> pd.DataFrame:
    """(units, kinds of label): 1 where a unit shows that tool, an empty frame, or a mask."""
    masked = pd.DataFrame({"case": [case for case, entry in catalog.cases.items() if entry.masks], "tool": "(mask)"})
    labels = pd.concat([boxes[["case", "tool"]].fillna("").drop_duplicates(), masked], ignore_index=True)
    return pd.crosstab(labels["case"].map(units), labels["tool"]).clip(upper=1)


def _by_operation(shown: pd.DataFrame, units: pd.Series, catalog: Catalog, params: HoldoutParams) -> dict[str, int]:
    """The pile of each unit. A part that is given by name takes no other unit."""
    fixed: dict[str, int] = {}
    shares = [0.0, 0.0, 0.0]
    for pile, value in ((VAL, params.val), (TEST, params.test)):
        if isinstance(value, float):
            shares[pile] = value
            continue
        cases = _named_cases(value, PARTS[pile], catalog)
        for case in cases:
            if fixed.setdefault(units[case], pile) != pile:
                raise UserError(
                    f"params.yaml: holdout names {catalog.cases[case].name} twice, for val and for test; an operation, "
                    "and a group of split.group_by, can be in one part only"
                )
        if not cases and catalog.absent_sources:
            say(f"The data folder holds no case that holdout.{PARTS[pile]} names, so another takes their place.")
            shares[pile] = 1 / len(shown)
    shares[TRAIN] = max(0.0, round(1 - sum(shares) - len(fixed) / len(shown), 6))
    total = sum(shares) or 1
    return deal(shown.drop(list(fixed)), [share / total for share in shares], params.seed, {}) | fixed


def case_parts(boxes: pd.DataFrame, catalog: Catalog, params: HoldoutParams, kind: str = "operation") -> dict[str, str]:
    """`train`, `val` or `test` for each case of `catalog`, all of which have boxes or masks.

    Operations are dealt so that every part has every tool, as far as they allow. `kind` is `operation`, or a fold of a
    cross-validation such as `fold_2_of_4`.
    """
    units = _units(catalog)
    shown = _labels_shown(boxes, catalog, units)
    if kind == "operation":
        piles = _by_operation(shown, units, catalog, params)
    else:
        fold, folds = map(int, kind.split("_")[1::2])
        roles = {fold - 1: TEST, fold % folds: VAL}
        dealt = deal(shown, [1 / folds] * folds, params.seed, {})
        piles = {unit: roles.get(pile, TRAIN) for unit, pile in dealt.items()}
    # With nothing left to train on, a detector can still be taken as it is.
    if not {VAL, TEST} <= set(piles.values()):
        raise UserError(
            f"labels from {len(shown)} operations or groups are too few for the holdout {kind}: training, validation "
            "and test each need one of their own"
        )
    return {case: PARTS[piles[unit]] for case, unit in units.items()}


def frame_parts(boxes: pd.DataFrame, seed: int) -> pd.Series:
    """Each row's part when single frames are dealt, as the APM paper does. Operations then lie on all sides."""
    frames = boxes.groupby(["case", "frame"]).ngroup()
    drawn = np.random.default_rng(seed).permutation(frames.nunique())[frames] / frames.nunique()
    return pd.Series(np.array(PARTS)[np.searchsorted(PAPER_CUTS, drawn, "right")], boxes.index)
