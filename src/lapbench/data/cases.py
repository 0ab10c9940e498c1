"""The cases table: one row per operation, with whatever is known of it besides its grades."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError, some, suggest
from lapbench.data.tables import MISSING, Table, plain_name, read_table


def _values(table: Table, column: str) -> pd.Series:
    """Numbers where most cells look like them, and otherwise categories in lower case."""
    cells = table.cells[column].mask(table.cells[column].isin(MISSING))
    if cells.dropna().str.fullmatch(r"[-+]?[\d.,]+").mean() > 0.5:
        return table.numbers(column, optional=True)
    return cells.map(plain_name, na_action="ignore")


def read_cases(path: Path, variables: Sequence[str], group_by: str | None = None) -> pd.DataFrame:
    """`case`, the variables and, with `group_by`, `group`. Other columns may name the patient, and are not kept."""
    table = read_table(path, ["case"])
    cases = pd.DataFrame({"case": table.text("case")})
    table.refuse(cases.duplicated(), "is listed twice", "case")
    for name in filter(None, [*variables, group_by]):
        if plain_name(name) not in table.cells:
            raise UserError(f"{path}: has no column {name}; {suggest(name, table.cells)}")
    if group_by:
        cases["group"] = table.text(plain_name(group_by)).map(plain_name)
    return cases.assign(**{name: _values(table, plain_name(name)) for name in variables})


def rows_for(cases: pd.DataFrame, names: Sequence[str], path: Path) -> pd.DataFrame:
    if absent := sorted(set(names) - set(cases["case"])):
        raise UserError(f"{path}: has no row for {some(absent)}")
    return cases.set_index("case").loc[list(names)].reset_index()
