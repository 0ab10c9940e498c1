"""The one reader of delimited text, for tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from lapbench.core.account import Account
from lapbench.core.errors import UserError, some
from lapbench.data.headers import HEADER_WITHIN_LINES, Header, find_header
from lapbench.data.headers import plain_name as plain_name
from lapbench.data.workbooks import read_sheets

MAX_MB = 1000
MISSING = ["", "NA", "N/A", "n/a", "na", "#N/A", "NaN", "nan", "null", "NULL", "None", "<NA>", "-", "–", "—", "."]
YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), False),
}
# The typographic minus, and the wide digits of East Asian keyboards.
PLAIN_DIGITS = {ord("−"): "-"} | {ord(plain) + 0xFEE0: plain for plain in "0123456789.-"}
SPACE_IN_THOUSANDS = r"(?<=\d)\s(?=\d{3}(?!\d))"
# What a spreadsheet would run as a formula.
FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
# How a row of sums or averages at the foot of a table begins.
SUMMARY = re.compile(r"(?i)(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|median|sd|count)\s*(?:\(.*\))?:?")
# Columns that no reader needs, and that may occur twice: REDCap has a `Complete?` for each form.
MAY_REPEAT = re.compile(r"complete|notes?|comments?|remarks?")


def as_text(cell: object) -> object:
    """Guards text that a spreadsheet would run, with the apostrophe that `Table.text` takes off again."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip("'").startswith(FORMULA_START) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(FORMULA_START) else cell


def _each_distinct(column: pd.Series, change: Callable[[str], object]) -> pd.Series:
    return column.map({value: change(value) for value in column.unique()})


def to_csv(table: pd.DataFrame) -> str:
    """Comma-separated text in which no cell is a formula."""
    guarded = {name: _each_distinct(table[name], as_text) for name in table.select_dtypes(object)}
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n")


@dataclass(frozen=True)
class Table:
    """Cells as stripped text, indexed by their line in the file."""

    path: Path
    cells: pd.DataFrame
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each column's heading as it was typed."""
    skipped: Sequence[str] = ()
    """The sheets and rows that are no part of the table."""

    def where(self, kept: pd.Series) -> "Table":
        """The table of some rows."""
        return replace(self, cells=self.cells[kept])

    def heading(self, column: str) -> str:
        """What the user calls a column."""
        return self.headings.get(column, column)

    def account_for(self, used: Iterable[str], account: Account | None) -> None:
        """Reports that the `used` columns were read, and names what else the file holds."""
        if account is None:
            return
        account.use([self.path])
        if self.heading("case").lower() != "case":
            account.understood(self.path, f"the column {self.heading('case')} names the cases")
        account.left_out(self.path, "columns", map(self.heading, self.cells.columns.difference(list(used), sort=False)))
        account.left_out(self.path, "other parts", self.skipped)

    def refuse(self, bad: pd.Series, cause: str, column: str | None = None) -> None:
        """Raises on the first line for which `bad` holds."""
        if bad.any():
            lines = bad.index[bad]
            value = f"{column} {self.cells.at[lines[0], column]!r} " if column else ""
            others = f" (also line {some(lines[1:], 4)})" if len(lines) > 1 else ""
            raise UserError(f"{self.path}, line {lines[0]}: {value}{cause}{others}")

    def text(self, column: str) -> pd.Series:
        """Refuses an empty cell."""
        self.refuse(self.cells[column] == "", f"{column} is empty")
        return _each_distinct(self.cells[column], _unguard)

    def numbers(self, column: str, *, optional: bool = False, whole: bool = False) -> pd.Series:
        """Floats, with NaN for a missing value where `optional`. The decimal mark is a point or a comma."""
        codes, distinct = pd.factorize(self.cells[column])
        cells = pd.Series(distinct, dtype=object)
        if not re.fullmatch(r"[!-~]*", "".join(cells)):
            cells = cells.str.translate(PLAIN_DIGITS).str.replace(SPACE_IN_THOUSANDS, "", regex=True)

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
        bare = self.cells.loc[~timed, [column]].replace(r"(?<=\d)\s*(?:s|secs?|seconds)$", "", regex=True)
        values = replace(self, cells=bare).numbers(column, optional=optional).reindex(self.cells.index)
        values[timed] = clock[timed].replace(",", ".", regex=True).astype(float) @ [3600, 60, 1]
        self.refuse(values < 0, "is negative", column)
        return values


def read_table_text(path: Path) -> str:
    """The text of a file in one of the encodings that Excel saves, with `\\n` between its lines."""
    try:
        if path.stat().st_size > MAX_MB * 1e6:
            raise UserError(f"{path}: is larger than the limit of {MAX_MB} MB for a table; split it by case")
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    if text is None:
        raise UserError(f"{path}: is not text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def _swallows_rows(lines: Sequence[str], delimiter: str, columns: int) -> bool:
    """Whether the lines of one record are rows that a stray quote has joined, and no note with line breaks."""
    trimmed = (line.rstrip() + "\n" for line in lines)
    try:
        cells = next(csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # Two stray quotes enclose a row's worth of delimiters for each line. Prose has a space after its commas.
    bare_delimiter = re.compile(re.escape(delimiter) + r"(?![ \n])")
    broken = [cell for cell in cells if "\n" in cell]
    return columns > 1 and any(len(bare_delimiter.findall(cell)) == (columns - 1) * cell.count("\n") for cell in broken)


def _records(path: Path, text: str, delimiter: str, columns: int, first_line: int) -> dict[int, tuple[str, ...]]:
    """The rows that hold anything, by the line on which each begins."""
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    records = {}
    begin = 0
    try:
        for row in reader:
            may_be_stray = reader.line_num > begin + 1 and path.suffix.lower() != ".xlsx"
            if may_be_stray and _swallows_rows(lines[begin : reader.line_num], delimiter, columns):
                raise csv.Error
            cells = tuple(map(str.strip, row))
            if any(cells):
                records[first_line + begin] = cells
            begin = reader.line_num
    except csv.Error:
        raise UserError(
            f'{path}, line {first_line + begin}: a quote (") opens there and is not closed, or a cell is too long'
        ) from None
    return records


def parse(path: Path, text: str, delimiter: str, names: Sequence[str], first_line: int) -> Table:
    """Parses rows with no header. Columns with no name, and empty rows, are dropped."""
    if "\0" in text:
        line = first_line + text.count("\n", 0, text.index("\0"))
        raise UserError(f"{path}, line {line}: holds a NUL character; the file is damaged, or is not UTF-8 text")
    rows = _records(path, text, delimiter, len(names), first_line)
    width = len(names)
    cells = np.empty((len(rows), width), dtype=object)
    if rows:
        cells[:] = [row if len(row) == width else (row + ("",) * width)[:width] for row in rows.values()]
    named = {at: name for at, name in enumerate(names) if name}
    columns = {name: cells[:, at].copy() for at, name in named.items()}
    table = Table(path, pd.DataFrame(columns, index=pd.Index(rows, dtype=int), dtype=object, copy=False))
    too_long = pd.Series([any(row[width:]) for row in rows.values()], table.cells.index, dtype=bool)
    table.refuse(too_long, "has more cells than the header has names")
    return table


def _texts(path: Path) -> dict[str, str]:
    """By sheet. A text file is one sheet with no name."""
    if path.suffix.lower() != ".xlsx":
        return {"": read_table_text(path)}
    if path.is_file() and path.stat().st_size > MAX_MB * 1e6:
        raise UserError(f"{path}: is larger than the limit of {MAX_MB} MB for a table; split it by case")
    return read_sheets(path) or {"": ""}


def _header(text: str, required: Sequence[str]) -> Header:
    return find_header(text.split("\n", HEADER_WITHIN_LINES), required)


def header_of(path: Path) -> list[str]:
    """The column names of a file that may be a table of cases; none if it cannot be read."""
    try:
        return _header(next(iter(_texts(path).values())), ["case"]).names
    except UserError:
        return []


def _choose_sheet(path: Path, headers: Mapping[str, Header], required: Sequence[str]) -> str:
    """The first that holds the required columns. Another with the same columns would be data that is left out."""
    chosen = max(headers, key=lambda sheet: headers[sheet].holds(required))
    absent = [name for name in required if name not in headers[chosen].names]
    if absent:
        raise UserError(f"{path}: has no column {', '.join(absent)}; the header must hold {','.join(required)}")
    alike = [sheet for sheet, header in headers.items() if {*header.names, ""} == {*headers[chosen].names, ""}]
    if len(alike) > 1:
        raise UserError(f"{path}: the sheets {some(alike)} have the same columns; put the rows to use on one sheet")
    return chosen


def _summary_lines(cells: pd.DataFrame) -> list[int]:
    """The rows of totals, averages or dashes at the foot of a table of cases."""
    lines: list[int] = []
    for line in cells.index[::-1] if "case" in cells else []:
        label = cells.at[line, "case"] or next(filter(None, cells.loc[line]), "")
        is_rule = not re.search(r"\w", "".join(cells.loc[line]))
        if not (is_rule or SUMMARY.fullmatch(label)):
            break
        lines.insert(0, line)
    return lines


def read_table(path: Path, required: Sequence[str], *, may_be_empty: bool = False) -> Table:
    """Reads a table whose header, perhaps below a title, holds the required columns."""
    texts = _texts(path)
    headers = {sheet: _header(text, required) for sheet, text in texts.items()}
    sheet = _choose_sheet(path, headers, required)
    header = headers[sheet]
    repeated = [name in header.names[:at] for at, name in enumerate(header.names)]
    twice = {name for name, again in zip(header.names, repeated, strict=True) if name and again}
    twice = {name for name in twice if not MAY_REPEAT.fullmatch(name)}
    if twice:
        raise UserError(f"{path}: has two columns named {some(sorted(twice))}")
    names = ["" if again else name for name, again in zip(header.names, repeated, strict=True)]
    body = "".join(texts[sheet].split("\n", header.line + 1)[header.line + 1 :])
    cells = parse(path, body, header.delimiter, names, header.line + 2).cells
    headings = {name: heading for name, heading in zip(names, header.headings, strict=True) if name}
    # Tables that were joined repeat their header.
    like_header = cells[cells.iloc[:, 0] == headings[cells.columns[0]]]
    repeats = like_header.index[(like_header == pd.Series(headings)).all(axis=1)]
    cells = cells.drop(repeats) if len(repeats) else cells
    summaries = _summary_lines(cells)
    if len(cells) == len(summaries) and not may_be_empty:
        raise UserError(f"{path}: has a header but no rows")
    skipped = [f"the sheet {other}" for other in texts if other != sheet]
    skipped += [f"the totals on line {line}" for line in summaries]
    return Table(path, cells.iloc[: len(cells) - len(summaries)], headings, skipped)
