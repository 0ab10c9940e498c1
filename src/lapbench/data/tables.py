"""The one reader of delimited text, for tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.files import read_text

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 30
MAX_MB = 1000
# What people call the column `case`.
CASE_ALIASES = ("case_id", "video", "video_id", "file")
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", "-"]
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1", "1.0"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "0.0"), False
)
# What a spreadsheet would run as a formula.
FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def plain_name(text: str) -> str:
    """`Specimen Bag` and `time-s` as `specimen_bag` and `time_s`."""
    return re.sub(r"[\s_-]+", "_", text.strip().lower())


def as_text(cell: object) -> object:
    """Guards text that a spreadsheet would run, with the apostrophe that `Table.text` takes off again."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip("'").startswith(FORMULA_START) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(FORMULA_START) else cell


def _each_distinct(column: pd.Series, change: Callable[[str], object]) -> pd.Series:
    return column.map({value: change(value) for value in column.unique()})


def to_csv(table: pd.DataFrame) -> str:
    guarded = {name: _each_distinct(table[name], as_text) for name in table.select_dtypes(object)}
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n")


@dataclass(frozen=True)
class Table:
    """Cells as stripped text, indexed by their line in the file."""

    path: Path
    cells: pd.DataFrame

    def refuse(self, bad: pd.Series, cause: str, column: str | None = None) -> None:
        """Raises on the first line for which `bad` holds."""
        if bad.any():
            lines = bad.index[bad]
            value = f"{column} {self.cells.at[lines[0], column]!r} " if column else ""
            others = f" (also line {some(lines[1:], 4)})" if len(lines) > 1 else ""
            raise UserError(f"{self.path}, line {lines[0]}: {value}{cause}{others}")

    def text(self, column: str) -> pd.Series:
        self.refuse(self.cells[column] == "", f"{column} is empty")
        return _each_distinct(self.cells[column], _unguard)

    def numbers(self, column: str, *, optional: bool = False, whole: bool = False) -> pd.Series:
        """Floats, with NaN for a missing value where `optional`. The decimal mark is a point or a comma."""
        codes, distinct = pd.factorize(self.cells[column])
        cells = pd.Series(distinct, dtype=object)

        def refuse(bad: pd.Series, cause: str) -> None:
            if bad.any():
                self.refuse(pd.Series(bad.to_numpy()[codes], self.cells.index), cause, column)

        missing = cells.isin(MISSING)
        joined = "".join(cells)
        if "," in joined or (whole and "." in joined):
            grouped = cells.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}")
            fractional = cells.str.contains(r"[.,]") & ~grouped
            # 1,234 has a decimal mark only if the column uses that mark elsewhere, where it cannot group thousands.
            mixed = "," in joined and "." in joined
            if mixed or not (fractional.any() or cells[~missing].str.endswith(".000").all()):
                refuse(grouped, "could be thousands or a decimal; write numbers without thousands separators")
            cells = cells.str.replace(",", ".")
        values = pd.to_numeric(cells.mask(missing), errors="coerce").astype(float)
        refuse(~np.isfinite(values) & ~(missing & optional), "is not a number")
        if whole:
            refuse(~missing & ((values % 1 != 0) | (values.abs() > 2**53)), "is not a whole number")
        return pd.Series(values.to_numpy()[codes], self.cells.index)

    def booleans(self, column: str) -> pd.Series:
        """True, False or missing, from words such as `yes`, `FALSE` and `1`."""
        values = self.cells[column].str.lower().map(YES_OR_NO)
        self.refuse(values.isna() & ~self.cells[column].isin(MISSING), "is not yes or no", column)
        return values.astype("boolean")

    def seconds(self, column: str, *, optional: bool = False) -> pd.Series:
        """A time as seconds or as `1:02:03`. `2:03` is minutes and seconds."""
        clock = self.cells[column].str.extract(r"^(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)$").fillna({0: "0"})
        timed = clock[1].notna()
        values = Table(self.path, self.cells[~timed]).numbers(column, optional=optional).reindex(self.cells.index)
        values[timed] = clock[timed].replace(",", ".", regex=True).astype(float) @ [3600, 60, 1]
        self.refuse(values < 0, "is negative", column)
        return values


def _names(line: str, delimiter: str) -> list[str]:
    names = [plain_name(name).strip('"') for name in next(csv.reader([line], delimiter=delimiter), [])]
    if "case" not in names and (aliases := [name for name in CASE_ALIASES if name in names]):
        names[names.index(aliases[0])] = "case"
    return names


def _sheet_as_text(path: Path) -> str:
    """A workbook's first visible sheet, with cells as they show: 7 in the format 000 is `007`."""
    from openpyxl import load_workbook

    def shown(cell: Any) -> object:
        padded = isinstance(cell.value, int) and not cell.number_format.strip("0")
        return str(cell.value).zfill(len(cell.number_format)) if padded else cell.value

    text = io.StringIO()
    try:
        with path.open("rb") as file:
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            sheet = next(each for each in sheets if each.sheet_state == "visible")
            sheet.reset_dimensions()
            csv.writer(text, lineterminator="\n").writerows(map(shown, row) for row in sheet.iter_rows())
    except (BadZipFile, KeyError, ValueError, SyntaxError):
        raise UserError(f"{path}: cannot be read as an Excel workbook; save it as .xlsx with no password") from None
    return text.getvalue()


def find_header(lines: Sequence[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The line, delimiter and column names that hold most of the required names."""
    candidates = [
        (number, delimiter, _names(line, delimiter))
        for number, line in enumerate(line[:10_000].replace("\0", "") for line in lines[:HEADER_WITHIN_LINES])
        for delimiter in DELIMITERS
    ]
    most = max(len(set(required) & set(names)) for *_, names in candidates)
    # A title can hold a required name too, but a header has more names beside it than a title has.
    return max(
        (found for found in candidates if len(set(required) & set(found[2])) == most),
        key=lambda found: sum(map(bool, found[2])) > 1,
    )


def parse(path: Path, text: str, delimiter: str, names: Sequence[str], first_line: int) -> Table:
    """Parses rows with no header. Columns with no name, and empty rows, are dropped."""
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise UserError(f"{path}, line {line}: holds a NUL character; the file is damaged, or is not UTF-8 text")
    try:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=False)
        rows = {reader.line_num + first_line - 1: row for row in reader if "".join(row).strip()}  # noqa: B035
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num + first_line - 1}: {error}") from None
    cells = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)
    cells = cells.reindex(columns=range(max(len(names), cells.shape[1]))).astype(object).fillna("")
    cells = pd.DataFrame({at: [cell.strip() for cell in cells[at]] for at in cells}, index=cells.index, dtype=object)
    named = {at: name for at, name in enumerate(names) if name}
    table = Table(path, cells[list(named)].rename(columns=named))
    table.refuse((cells.iloc[:, len(names) :] != "").any(axis=1), "has more cells than the header has names")
    return table


def read_table(path: Path, required: Sequence[str]) -> Table:
    """Reads a table whose header, perhaps below a title, holds the required columns."""
    if path.is_file() and path.stat().st_size > MAX_MB * 1e6:
        raise UserError(f"{path}: is larger than the limit of {MAX_MB} MB for a table; split it by case")
    text = _sheet_as_text(path) if path.suffix.lower() == ".xlsx" else read_text(path)
    lines = text.split("\n", HEADER_WITHIN_LINES)
    number, delimiter, names = find_header(lines, required)
    if absent := [name for name in required if name not in names]:
        raise UserError(f"{path}: has no column {', '.join(absent)}; the header must hold {','.join(required)}")
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise UserError(f"{path}: has two columns named {some(sorted(twice))}")
    table = parse(path, "\n".join(lines[number + 1 :]), delimiter, names, number + 2)
    if table.cells.empty:
        raise UserError(f"{path}: has a header but no rows")
    return table
