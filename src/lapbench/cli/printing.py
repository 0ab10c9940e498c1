"""Results as plain tables on standard output."""

from collections.abc import Mapping
from typing import Any

from lapbench.core.files import to_json


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 10 else f"{value:.1f}"
    return "-" if value is None else str(value)


def print_table(corner: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    columns = [name for name, value in next(iter(rows.values())).items() if not isinstance(value, dict)]
    lines = [
        [corner, *columns],
        *([name, *(_cell(row.get(column)) for column in columns)] for name, row in rows.items()),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))


def with_intervals(name: str, scores: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    low, high = ({key: ends and ends[at] for key, ends in scores.get("intervals", {}).items()} for at in (0, 1))
    return {name: scores} | ({f"{name}, 95% from": low, f"{name}, 95% to": high} if low else {})


def print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(to_json(scores))
    else:
        print_table("", with_intervals("score", scores))
