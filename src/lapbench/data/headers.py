"""Finds a table's header, and what its headings mean."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 30
LONGEST_HEADER = 100_000
# What people call the column `case`, from the surest to the least sure.
CASE_ALIASES = (
    *("case_id", "video", "video_id", "file"),
    *("caseid", "case_name", "case_no", "case_number", "video_name", "video_file", "file_name", "filename"),
    *("recording", "record_id", "study_id", "id"),
)
TIME_IN_SECONDS = re.compile(r"(start|end|time)(?:_time)?_(?:in_)?(?:s|secs?|seconds|m?m:ss|h?h:mm:ss)")
LENGTH_IN_PIXELS = re.compile(r"([xy][12]|width|height|tip_[xy])_(?:px|pixels)")


def plain_name(text: str) -> str:
    """`Specimen Bag` and `time-s` as `specimen_bag` and `time_s`."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", text).strip().lower())


def column_name(heading: str) -> str:
    """`Start (s)`, `start [sec]` and `Start time, seconds` as `start_s`."""
    name = plain_name(re.sub(r'[()\[\],?*#"\ufeff\u200b]|[.:]\s*$', " ", heading))
    in_seconds = TIME_IN_SECONDS.fullmatch(name)
    if in_seconds:
        return f"{in_seconds[1]}_s"
    in_pixels = LENGTH_IN_PIXELS.fullmatch(name)
    return in_pixels[1] if in_pixels else name


@dataclass(frozen=True)
class Header:
    """A line of a file, read as the names of its columns."""

    line: int
    """From 0."""
    delimiter: str
    headings: list[str]
    """As they were typed."""
    names: list[str]

    @classmethod
    def parse(cls, line: int, text: str, delimiter: str, required: Sequence[str]) -> "Header":
        """A required column that is absent may be there under another usual name."""
        headings = [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]
        names = [column_name(heading) for heading in headings]
        aliases = {"case": CASE_ALIASES, "start_s": ("start", "start_time"), "end_s": ("end", "end_time")}
        for name, others in aliases.items():
            present = [other for other in others if other in names]
            if name not in names and present and (name == "case" or name in required):
                names[names.index(present[0])] = name
        return cls(line, delimiter, headings, names)

    def holds(self, required: Sequence[str]) -> int:
        """How many of the required names."""
        return len(set(required) & set(self.names))


def find_header(lines: Sequence[str], required: Sequence[str]) -> Header:
    """The line and delimiter that give most of the required names."""
    candidates = [
        Header.parse(number, line[:LONGEST_HEADER].replace("\0", ""), delimiter, required)
        for number, line in enumerate(lines[:HEADER_WITHIN_LINES])
        for delimiter in DELIMITERS
    ]
    # A title can hold a required name too, but a header has more names beside it than a title has.
    return max(candidates, key=lambda header: (header.holds(required), sum(map(bool, header.names)) > 1))
