"""Results as plain tables on standard output."""

from collections.abc import Mapping
from typing import Any

from lapbench.core.files import to_json


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:z.4f}" if abs(value) < 10 else f"{value:.1f}"
    return "-" if value is None else str(value)


def print_table(corner: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    """Prints rows by their names, with a column for each plain value of the first. `corner` heads the names."""
    first_row = next(iter(rows.values()))
    columns = [name for name, value in first_row.items() if not isinstance(value, dict)]
    lines = [[corner, *columns]]
    lines += [[name, *(_cell(row.get(column)) for column in columns)] for name, row in rows.items()]
    name_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]))


def with_intervals(name: str, scores: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Rows for `print_table`: the scores and, if they have intervals, a row for each end of those."""
    rows = {name: scores}
    intervals = scores.get("intervals")
    if intervals:
        for end, word in enumerate(("from", "to")):
            rows[f"{name}, 95% {word}"] = {key: ends[end] if ends else None for key, ends in intervals.items()}
    return rows


def print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    """Prints one set of scores."""
    if as_json:
        print(to_json(scores))
    else:
        print_table("", with_intervals("score", scores))
