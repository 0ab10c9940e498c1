"""The sheets of an Excel workbook as text, with each cell as it shows."""

import csv
import datetime
import io
import warnings
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from lapbench.core.errors import UserError


def _number_format(cell: Any) -> str:
    try:
        return cell.number_format or ""
    except IndexError:  # Some programs write a workbook with no styles.
        return ""


def _clock(seconds: float, number_format: str) -> str:
    """Excel stores a typed `2:30` as hours and minutes, and shows it as `2:30`; that is how it is read."""
    whole_minutes, seconds = divmod(round(seconds, 3), 60)
    hours, minutes = divmod(int(whole_minutes), 60)
    if "AM/PM" in number_format.upper():
        return f"{hours}:{minutes:02d} by the clock"
    if not seconds and "s" not in number_format.lower():
        return f"{hours}:{minutes:02d}"
    return f"{hours}:{minutes:02d}:{seconds:06.3f}"


def _shown(cell: Any) -> object:
    value = cell.value
    if isinstance(value, datetime.timedelta):
        return _clock(value.total_seconds(), _number_format(cell))
    if isinstance(value, datetime.time):
        seconds = 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
        return _clock(seconds, _number_format(cell))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, int) and not _number_format(cell).strip("0"):
        return str(value).zfill(len(_number_format(cell)))  # 7 in the format 000 shows as 007.
    return value


def _as_text(sheet: Any) -> str:
    text = io.StringIO()
    sheet.reset_dimensions()
    csv.writer(text, lineterminator="\n").writerows(map(_shown, row) for row in sheet.iter_rows())
    return text.getvalue()


def read_sheets(path: Path) -> dict[str, str]:
    """Each visible sheet that holds anything, by its name, as comma-separated text."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            texts = {sheet.title: _as_text(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    except (BadZipFile, KeyError, ValueError, SyntaxError, TypeError, IndexError):
        raise UserError(f"{path}: cannot be read as an Excel workbook; save it as .xlsx with no password") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or 'cannot be read as an Excel workbook'}") from None
    return {title: text for title, text in texts.items() if text.strip(',\n"')}
