"""A split that the user brings: a table that says which cases train, validate and test."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.files import read_text
from lapbench.data.tables import MISSING, Table, plain_name, read_table

COLUMNS = ["case", "scale", "part", "fold"]
PART_NAMES = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "test": "test",
    "testing": "test",
}
FEWEST_FOLDS = 3


def _part(table: Table) -> pd.Series:
    columns = [name for name in ("part", "split", "set") if name in table.cells]
    if len(columns) != 1:
        raise UserError(f"{table.path}: needs one column part, which holds train, val or test")
    parts = table.text(columns[0]).map(plain_name).map(PART_NAMES)
    table.refuse(parts.isna(), "is not train, val or test", columns[0])
    return parts


def _from_folder(folder: Path) -> pd.DataFrame:
    """`train.txt`, `val.txt` and `test.txt`, with a case on each line."""
    rows = []
    for file in sorted(folder.glob("[!.]*.txt")):
        if file.stem.lower() not in PART_NAMES:
            raise UserError(f"{file}: is not named train.txt, val.txt or test.txt")
        cases = filter(None, map(str.strip, read_text(file).splitlines()))
        rows += [(case, PART_NAMES[file.stem.lower()]) for case in cases]
    return pd.DataFrame(rows, columns=["case", "part"])


def read_split_lists(path: Path, scales: Sequence[str]) -> pd.DataFrame:
    """`case, scale, part, fold`, from a table or a folder of lists. A row with no scale holds for each of `scales`.

    `fold` is the fold of a cross-validation that tests the case, or NaN.
    """
    if path.is_dir():
        rows = _from_folder(path)
    else:
        table = read_table(path, ["case"])
        rows = pd.DataFrame({"case": table.text("case"), "part": _part(table)})
        if "fold" in table.cells:
            rows["fold"] = table.numbers("fold", whole=True)
        if "scale" in table.cells:
            rows["scale"] = table.cells["scale"].map(plain_name).mask(table.cells["scale"].isin(MISSING))
    rows = rows.reindex(columns=COLUMNS)
    for_all = rows[rows["scale"].isna()]
    rows = pd.concat([rows[rows["scale"].isin(scales)], *(for_all.assign(scale=scale) for scale in scales)])
    twice = rows.loc[rows.duplicated(["case", "scale"]), "case"].unique()
    if len(twice):
        raise UserError(f"{path}: lists {some(twice)} twice; a case can be in one part only")
    return rows.reset_index(drop=True)


def _refuse_groups_across(cases: pd.DataFrame, column: str, scale: str) -> None:
    across = cases.groupby("group")[column].transform("nunique") > 1
    if across.any():
        raise UserError(
            f"{scale}: split.lists puts cases of one group of split.group_by in more than one {column}: "
            f"{some(cases.loc[across, 'video'])}"
        )


def listed_split(votes: pd.DataFrame, lists: pd.DataFrame, scale: str) -> tuple[pd.Series, pd.Series | None]:
    """Each case's part, and its fold from 0 if the lists have folds. `votes` has `case, video, group, grade`."""
    cases = votes.join(lists[lists["scale"] == scale].set_index("case")[["part", "fold"]], on="case")
    if cases["part"].isna().any():
        raise UserError(f"{scale}: split.lists has no part for {some(cases.loc[cases['part'].isna(), 'video'])}")
    empty = sorted(set(PART_NAMES.values()) - set(cases["part"]))
    if empty:
        raise UserError(f"{scale}: split.lists has no usable case in {some(empty)}; train, val and test are all needed")
    _refuse_groups_across(cases, "part", scale)
    if cases["fold"].isna().all():
        return cases["part"], None
    if cases["fold"].nunique() < FEWEST_FOLDS:
        raise UserError(f"{scale}: split.lists needs {FEWEST_FOLDS} folds or more: one tests, and one validates")
    _refuse_groups_across(cases, "fold", scale)
    return cases["part"], cases["fold"].rank(method="dense").astype(int) - 1
