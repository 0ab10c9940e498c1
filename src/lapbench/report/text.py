"""Numbers, times and titles as the pages write them."""

import re
from typing import Any

import pandas as pd

DASH = "–"


def labelled(title: str, synthetic: bool) -> str:
    """The title, marked if its figures come from simulated operations."""
    return f"{title} (synthetic)" if synthetic else title


def clock(time_s: float) -> str:
    """`m:ss`, or `h:mm:ss` from one hour on."""
    minutes, seconds = divmod(round(time_s), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02d}:{seconds:02d}" if hours else f"{minutes}:{seconds:02d}"


def formatted(value: Any, specification: str) -> str:
    """As `format` gives it, but empty for a missing value, and never a negative zero."""
    if pd.isna(value):
        return ""
    if specification.endswith("d"):  # pandas turns a column of counts with a hole in it into floats.
        return format(round(value), specification)
    if specification.endswith(("f", "g", "%")):
        return format(value, re.sub(r"^([+-]?)", r"\1z", specification))
    return format(value, specification)


def counted(count: int, noun: str) -> str:
    """`1 case` or `2 cases`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(words: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)
