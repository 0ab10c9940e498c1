"""A table of a report: its values, and how they read as text."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import pandas as pd
from pydantic import PlainSerializer, PlainValidator

from lapbench.report.text import DASH, formatted, labelled

MOST_NAME_COLUMNS = 3
# Text cells wrap, so a long one needs only this many characters across.
WRAPPED_CHARACTERS = 18


def _frame_from_json(value: Any) -> pd.DataFrame:
    return value if isinstance(value, pd.DataFrame) else pd.DataFrame(value["data"], columns=value["columns"])


def _frame_to_json(frame: pd.DataFrame) -> Any:
    return frame.astype(object).where(frame.notna(), None).to_dict("split", index=False)


# A data frame of plain values, as a field of a record that is stored as JSON.
Rows = Annotated[pd.DataFrame, PlainValidator(_frame_from_json), PlainSerializer(_frame_to_json)]


def with_interval(column: str, value: float | None, ends: Sequence[float] | None) -> dict[str, float | None]:
    """Cells for a `ReportTable`, which shows the interval with its value, and in CSV as two more columns."""
    if not ends or value is None:
        return {column: value}
    return {column: value, f"{column} low": ends[0], f"{column} high": ends[1]}


class Cell(NamedTuple):
    """A value and its interval, as text. The interval may be empty."""

    value: str
    interval: str


@dataclass(frozen=True)
class ReportTable:
    """Shown on a page, and written as CSV, Markdown and LaTeX under `name`."""

    name: str
    title: str
    rows: Rows
    formats: Mapping[str, str] = field(default_factory=dict)
    """Format specifications of the number columns. CSV files keep the full values."""
    note: str = ""
    folded: bool = False
    """Whether the page hides it until asked."""
    links: Mapping[str, str] = field(default_factory=dict)
    """Where the first column's cells lead."""
    grouped: bool = False
    """Whether columns named like `Parkland: QWK` stand under a common heading, `Parkland`."""
    sortable: bool = False
    marked: Sequence[str] = ()
    """The first cells of the rows that cannot be trusted. These stay last however the table is sorted."""

    @cached_property
    def columns(self) -> list[str]:
        """Without those that hold the ends of an interval."""
        ends = {f"{name} {end}" for name in self.rows for end in ("low", "high")}
        return [name for name in self.rows if name not in ends]

    @cached_property
    def cells(self) -> list[list[Cell]]:
        """By row, then by column."""
        return [[self._cell(row, name) for name in self.columns] for row in self.rows.to_dict("records")]

    def _cell(self, row: Mapping[str, object], name: str) -> Cell:
        specification = self.formats.get(name, "")
        value, low, high = (formatted(row.get(key), specification) for key in (name, f"{name} low", f"{name} high"))
        return Cell(value or DASH, f"{low} to {high}" if low else "")

    @cached_property
    def name_columns(self) -> int:
        """How many of the first columns it takes to tell the rows apart."""
        for count in range(1, min(MOST_NAME_COLUMNS, len(self.columns) - 1) + 1):
            if len({tuple(row[:count]) for row in self.cells}) == len(self.cells):
                return count
        return 1

    def heading(self, column: int) -> str:
        """A column's name, without its group."""
        return self.columns[column].split(": ", 1)[-1] if self.grouped else self.columns[column]

    def groups(self, columns: Sequence[int]) -> list[tuple[str, int]]:
        """The common headings above these columns, each with the number of columns that it spans."""
        names = [self.columns[at].partition(": ")[0] if ": " in self.columns[at] else "" for at in columns]
        return [(name, len(list(run))) for name, run in groupby(names)]

    def is_number(self, column: int) -> bool:
        """Numbers stand to the right, and never wrap."""
        return self.columns[column] in self.formats

    def is_one_word(self, column: int) -> bool:
        """For a column of short text, such as dates, that must not be broken at a hyphen."""
        texts = (row[column].value for row in self.cells)
        return not self.is_number(column) and all(" " not in text and len(text) <= WRAPPED_CHARACTERS for text in texts)

    def _characters(self, column: int) -> int:
        cells = [row[column] for row in self.cells]
        words = [word for text in (self.heading(column), *(cell.value for cell in cells)) for word in text.split()]
        wrapped = min(max((len(cell.value) for cell in cells), default=0), WRAPPED_CHARACTERS)
        padding = 3  # An interval is set in smaller type, and most of its characters are narrow.
        return max([wrapped, *map(len, words), *(len(cell.interval) * 3 // 4 for cell in cells)]) + padding

    def _filled(self, widths: Sequence[int], characters: int) -> list[list[int]]:
        names = list(range(min(self.name_columns, len(widths))))
        blocks = [list(names)]
        for column in range(len(names), len(widths)):
            if blocks[-1] != names and sum(widths[at] for at in [*blocks[-1], column]) > characters:
                blocks.append(list(names))
            blocks[-1].append(column)
        return blocks

    def blocks(self, characters: int) -> list[list[int]]:
        """The columns' numbers, in blocks that fit lines of so many characters. Each starts with the rows' names.

        The blocks are about equally wide, unless that could part the columns of a group.
        """
        widths = [self._characters(column) for column in range(len(self.columns))]
        fullest = self._filled(widths, characters)
        if self.grouped:
            return fullest
        narrowest = bisect_left(
            range(characters), True, key=lambda limit: len(self._filled(widths, limit)) <= len(fullest)
        )
        return self._filled(widths, narrowest)

    def markdown(self, synthetic: bool) -> str:
        """With its title above and its note below."""

        def line(cells: list[str]) -> str:
            escaped = (re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(cell.split())) for cell in cells)
            return f"| {' | '.join(escaped)} |"

        rule = "|" + "".join("---:|" if name in self.formats else "---|" for name in self.columns)
        rows = ([f"{value} ({ends})" if ends else value for value, ends in row] for row in self.cells)
        lines = [line(self.columns), rule, *map(line, rows)]
        return "\n".join([f"**{labelled(self.title, synthetic)}**", "", *lines, "", self.note]).strip() + "\n"
