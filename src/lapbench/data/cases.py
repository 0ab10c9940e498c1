"""The cases table: one row per operation, with whatever is known of it besides its grades."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError, suggest
from lapbench.data.tables import MISSING, Table, plain_name, read_table

SKILL_GROUPS = {"novice": 1.0, "intermediate": 2.0, "expert": 3.0}


def _values(table: Table, column: str) -> pd.Series:
    """Numbers where most cells look like them, and otherwise categories in lower case."""
    cells = table.cells[column].mask(table.cells[column].isin(MISSING))
    if cells.dropna().str.fullmatch(r"[-+]?[\d.,]+").mean() > 0.5:
        return table.numbers(column, optional=True)
    return cells.map(plain_name, na_action="ignore")


def _skill(table: Table) -> pd.Series:
    if (values := _values(table, "skill")).dtype != object:
        return values
    table.refuse(
        values.notna() & ~values.isin(SKILL_GROUPS), f"is not a number, or one of {', '.join(SKILL_GROUPS)}", "skill"
    )
    return values.map(SKILL_GROUPS)


def read_cases(path: Path, variables: Sequence[str] = (), group_by: str | None = None) -> pd.DataFrame:
    """`case`, the variables, `group` from `group_by`, and where they are there `start_s`, `skill`, `surgeon`, `grade`.

    Other columns may name the patient, and are not kept.
    """
    table = read_table(path, ["case"])
    cases = pd.DataFrame({"case": table.text("case")})
    table.refuse(cases.duplicated(), "is listed twice", "case")
    for name in filter(None, [*variables, group_by]):
        if plain_name(name) not in table.cells:
            raise UserError(f"{path}: has no column {name}; {suggest(name, table.cells)}")
    if group_by:
        cases["group"] = table.text(plain_name(group_by)).map(plain_name)
    if "start_s" in table.cells:
        cases["start_s"] = table.seconds("start_s", optional=True)
    if "skill" in table.cells:
        known = table.cells.filter(["surgeon", "grade"])
        cases = cases.assign(skill=_skill(table), **known.map(plain_name).mask(known.isin(MISSING)))
    return cases.assign(**{name: _values(table, plain_name(name)) for name in variables})
