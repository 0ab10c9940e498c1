"""Finds a folder's grades, cases and intervals by their file names, and notices those with another name."""

from collections.abc import Collection
from pathlib import Path

from lapbench.core.errors import UserError
from lapbench.core.naming import LITTER
from lapbench.data.tables import header_of

SUFFIXES = (".csv", ".xlsx", ".tsv", ".txt")
UNREADABLE_SUFFIXES = (".xls", ".ods", ".numbers", ".xlsm", ".xlsb")
# A table with these columns says which time counts, whatever it is called.
TELLING_COLUMNS = {"intervals": {"case", "start_s", "end_s"}, "cases": {"case", "start_s"}}
LARGEST_STRAY_BYTES = 5_000_000


def label_file(folder: Path, name: str) -> Path | None:
    """`NAME.csv`, `.xlsx`, `.tsv` or `.txt`, in any letter case."""
    named = [path for path in sorted(folder.iterdir()) if path.stem.lower() == name and path.is_file()]
    found = [path for path in named if path.suffix.lower() in SUFFIXES]
    if len(found) > 1:
        raise UserError(f"{folder}: has both {found[0].name} and {found[1].name}; keep one")
    for path in named:
        if not found and path.suffix.lower() in UNREADABLE_SUFFIXES:
            raise UserError(f"{path}: cannot be read in this format; save it as {name}.xlsx or {name}.csv")
    return found[0] if found else None


def other_tables(folder: Path) -> list[Path]:
    """The small tables at the top of a folder whose names mean nothing to lapbench."""
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and not LITTER.fullmatch(path.name)]
    tables = [path for path in files if path.suffix.lower() in (".csv", ".xlsx", ".tsv")]
    unnamed = [path for path in tables if path.stem.lower() not in ("grades", "cases", "intervals", "boxes")]
    return [path for path in unnamed if path.stat().st_size < LARGEST_STRAY_BYTES]


def refuse_misnamed(folder: Path, given: Collection[Path] = ()) -> None:
    """Stops at a table that says which time counts and would not be read. The `given` files will be."""
    for path in other_tables(folder):
        if any(path.samefile(other) for other in given):
            continue
        columns = set(header_of(path))
        looks_like_intervals = TELLING_COLUMNS["intervals"] <= columns and (
            "kind" in columns or any(word in path.stem.lower() for word in ("interval", "exclu", "takeover"))
        )
        looks_like_cases = TELLING_COLUMNS["cases"] <= columns and "end_s" not in columns
        if looks_like_intervals or (looks_like_cases and label_file(folder, "cases") is None):
            name = "intervals" if looks_like_intervals else "cases"
            raise UserError(
                f"{path}: looks like the table of {name}, but is not read under this name. Make it "
                f"{name}{path.suffix}, or move it out of the folder"
            )
