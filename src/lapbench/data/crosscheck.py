"""Holds labels against the params and the footage."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from lapbench.core.errors import Problems, some, suggest
from lapbench.core.naming import footage_names
from lapbench.data.boxes import has_identities, present


def matched(table: pd.DataFrame, path: Path, cases: Collection[str], problems: Problems) -> pd.DataFrame:
    """The table with its cases spelt as in `cases`. A row that matches none is a problem."""
    table = table.assign(case=table["case"].map(footage_names(set(table["case"]), cases)))
    lost = sorted(set(table["case"]) - set(cases))
    if cases and lost:
        problems.add(f"{path}: no video or stills are named {some(lost, 50)}; {suggest(lost[0], list(cases)[:999])}")
    return table


def check_ratings(ratings: pd.DataFrame, grades: Mapping[str, list[int]], path: Path, problems: Problems) -> None:
    """Each grade must be on its scale, and be given once. `ratings` is indexed by line."""
    for scale, allowed in grades.items():
        rows = ratings[ratings["scale"] == scale]
        for line, row in rows[~rows["grade"].isin(allowed)].iterrows():
            problems.add(f"{path}, line {line}: grade {row['grade']} is not on the {scale} scale ({some(allowed)})")
    for line, case in ratings.loc[ratings.duplicated(["case", "scale", "rater"]), "case"].items():
        problems.add(f"{path}, line {line}: case {case} is graded twice on one scale by one rater")


def check_boxes(boxes: pd.DataFrame, tools: Sequence[str], path: Path, problems: Problems) -> None:
    """Each box must be of a known tool. Identities must be on all boxes or on none."""
    for tool in sorted(set(boxes["tool"].dropna()) - set(tools)):
        problems.add(f"{path}: {tool} is not among the tools in params.yaml; {suggest(tool, tools)}")
    if has_identities(boxes):
        bare = present(boxes)["track"].isna().sum()
        if bare:
            problems.add(f"{path}: {bare} boxes have no track, though others do; give all or none")
