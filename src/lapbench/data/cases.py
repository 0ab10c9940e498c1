"""The cases table: one row per operation, with whatever is known of it besides its grades."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lapbench.core.account import Account
from lapbench.core.errors import UserError, suggest
from lapbench.data.headers import column_name
from lapbench.data.tables import MISSING, Table, plain_name, read_table

SKILL_GROUPS = {"novice": 1.0, "intermediate": 2.0, "expert": 3.0}
UNCLEAR_START = re.compile(r"(?:video_)?start(?:_time|_at)?(?:_(?:min|mins|minutes|ms|frame|frames|h?h:mm))?")
DAY_AND_MONTH = r"^(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)(?:\s.*)?$"
YEAR_FIRST = r"^(\d{4})[./-]?(\d\d?)[./-]?(\d\d?)(?:[\sT].*)?$"


def _filled(table: Table, column: str) -> pd.Series:
    return table.cells[column].mask(table.cells[column].isin(MISSING))


def _values(table: Table, column: str) -> pd.Series:
    """Numbers where most cells look like them, and otherwise categories in lower case."""
    cells = _filled(table, column)
    if cells.dropna().astype(str).str.fullmatch(r"[-+−]?[\d.,]+(?:[eE][-+]?\d+)?").mean() > 0.5:
        return table.numbers(column, optional=True)
    return cells.map(plain_name, na_action="ignore")


def _skill(table: Table) -> pd.Series:
    values = _values(table, "skill")
    if values.dtype != object:
        return values
    unknown = values.notna() & ~values.isin(SKILL_GROUPS)
    table.refuse(unknown, f"is not a number, or one of {', '.join(SKILL_GROUPS)}", "skill")
    return values.map(SKILL_GROUPS)


def _as_first_typed(table: Table, column: str) -> pd.Series:
    """One spelling for the cells that differ only in letter case and spaces."""
    cells = _filled(table, column).dropna().astype(str)
    return cells.groupby(cells.map(plain_name)).transform("first").reindex(table.cells.index).astype(object)


def _day_comes_first(table: Table, parts: pd.DataFrame) -> bool:
    """For dates such as 03/04/2021. A number above 12 anywhere in the column decides; with dots, the day is first."""
    first = parts[0].astype(int)
    second = parts[2].astype(int)
    if (first > 12).any() or (parts[1] == ".").all():
        return True
    if not (second > 12).any():
        table.refuse(first != second, "could have the day or the month first; write dates like 2021-03-04", "date")
    return False


def _dates(table: Table) -> pd.Series:
    cells = _filled(table, "date").dropna().astype(str)
    iso = cells.str.replace(YEAR_FIRST, r"\1-\2-\3", regex=True)
    parts = cells.str.extract(DAY_AND_MONTH).dropna()
    if len(parts):
        day, month = (parts[0], parts[2]) if _day_comes_first(table, parts) else (parts[2], parts[0])
        iso[parts.index] = parts[3].str.rjust(3, "0").str.rjust(4, "2") + "-" + month + "-" + day
    dates = pd.to_datetime(iso, format="%Y-%m-%d", errors="coerce")
    for spelt_month in ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"):
        dates = dates.fillna(pd.to_datetime(cells, format=spelt_month, errors="coerce"))
    table.refuse(dates.isna(), "is not a date; write it like 2021-03-04", "date")
    return dates.reindex(table.cells.index)


def _trainee_columns(table: Table) -> dict[str, pd.Series]:
    columns = {name: _as_first_typed(table, name) for name in ("surgeon", "task") if name in table.cells}
    if "skill" in table.cells:
        columns["skill"] = _skill(table)
    if "grade" in table.cells:
        columns["grade"] = _filled(table, "grade").map(plain_name, na_action="ignore")
    if "date" in table.cells:
        columns["date"] = _dates(table)
    return columns


def _refuse_unclear_start(table: Table, named: Sequence[str]) -> None:
    for name in table.cells.columns.difference(list(named)):
        if UNCLEAR_START.fullmatch(name) and "start_s" not in table.cells and _filled(table, name).notna().any():
            raise UserError(
                f"{table.path}: {table.heading(name)} could be where the operation begins in the video, or something "
                "else, such as the time of day. If it is the first, head it start_s and give seconds or m:ss. If not, "
                "give it another heading, such as clock_time"
            )


def read_cases(
    path: Path,
    variables: Sequence[str] = (),
    group_by: str | None = None,
    *,
    with_trainees: bool = True,
    account: Account | None = None,
) -> pd.DataFrame:
    """`case`, the variables, `group` from `group_by`, and `start_s` if it is there.

    `with_trainees` adds those of `skill`, `surgeon`, `grade`, `date` and `task` that are there. Other columns may name
    the patient, and are not kept.
    """
    table = read_table(path, ["case"])
    cases = pd.DataFrame({"case": table.text("case")})
    table.refuse(cases.duplicated(), "is listed twice", "case")
    named = {name: column_name(name) for name in [*variables, group_by] if name}
    for name, column in named.items():
        if column not in table.cells:
            raise UserError(f"{path}: has no column {name}; {suggest(name, table.cells)}")
    _refuse_unclear_start(table, list(named.values()))
    if group_by:
        cases["group"] = table.text(named[group_by]).map(plain_name)
    if "start_s" in table.cells:
        cases["start_s"] = table.seconds("start_s", optional=True)
        if account is not None:
            account.understood(path, f"{table.heading('start_s')} says where each operation begins in its video")
    if with_trainees:
        cases = cases.assign(**_trainee_columns(table))
    table.account_for([*cases.columns, *named.values()], account)
    return cases.assign(**{name: _values(table, named[name]) for name in variables})
