"""Puts the files in which a recorder has split one operation into their order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lapbench.core.account import Account
from lapbench.core.errors import UserError, some

# What recorders and cameras call their files: a channel or a prefix and a counter, or the time of day.
RECORDER_NAME = re.compile(
    r"ch\d+[_-].*\d.*|(?:vid|mov|mvi|gh|gx|gopr|gp|dsc|mah|rec|capture|chunk|segment|output)[_-]?\d{3,}"
    r"|(?:[a-z]+[_-])?\d{4}-?\d\d-?\d\d[_ t-]\d\d[-.]?\d\d[-.]?\d\d.*|0000\d",
    re.IGNORECASE,
)
CHANNEL = re.compile(r"ch(\d+)[_-]", re.IGNORECASE)
# GoPro writes the chapter before the recording's number.
GOPRO = re.compile(r"(?:GOPR|G[HXP](?P<chapter>\d\d))(?P<recording>\d{4})")
LARGEST_PART = 9999


@dataclass(frozen=True)
class Part:
    """One video file of a case."""

    file: Path
    number: int | None = None
    """Its place, where the name plainly gives one, as `part2` does."""
    by_folder: bool = False
    """Whether it belongs to the case only by lying in the case's folder."""


def _numbers(file: Path) -> tuple[int, ...]:
    gopro = GOPRO.fullmatch(file.stem)
    if gopro:
        return int(gopro["recording"]), int(gopro["chapter"] or 0)
    return tuple(int(digits) for digits in re.findall(r"\d+", file.stem))


def _pattern(file: Path) -> tuple[Path, str]:
    """What one recorder's files have in common. Some add a chapter, as `_CH001`, from the second file on."""
    stem = "gopro" if GOPRO.fullmatch(file.stem) else re.sub(r"(?i)_ch\d{3}|\d+|[\s_()-]", "", file.stem)
    return file.parent, stem.lower()


def _as_recorded(case: str, files: Sequence[Path], account: Account) -> list[Path]:
    """A recorder may count its pictures with its videos, so a gap in the numbers is reported and not refused."""
    channels = {int(found[1]) for file in files if (found := CHANNEL.match(file.stem))}
    if len(channels) > 1:
        raise UserError(f"{files[0].parent}: holds {len(channels)} channels of {case}; keep only the endoscope's")
    ordered = sorted(files, key=_numbers)
    if len(set(map(_pattern, files))) > 1 or len(set(map(_numbers, files))) < len(files):
        raise UserError(
            f"{some(files)}: lie in the folder of {case}, but their names give no order. "
            "Name them part1, part2 and so on"
        )
    counters = [_numbers(file)[-1] for file in ordered if _numbers(file)]
    if counters and max(counters) < 1000 and max(counters) - min(counters) >= len(counters):
        account.understood(files[0].parent, f"the numbers of {case}'s files have a gap; make sure that none is missing")
    return ordered


def in_order(case: str, parts: Sequence[Part], account: Account) -> list[Path]:
    """The files of one case, first to last. Refuses a missing part, and files that are not parts of one video."""
    if len(parts) == 1 and (parts[0].number or 0) <= 1:
        return [parts[0].file]
    if all(part.by_folder and part.number is None for part in parts):
        return _as_recorded(case, [part.file for part in parts], account)
    by_number = {part.number: part.file for part in parts if part.number is not None}
    if len(by_number) < len(parts):
        files = some(part.file for part in parts)
        raise UserError(f"{files}: have the same case name, {case}, but not as numbered parts")
    absent = sorted(set(range(1, min(max(by_number), LARGEST_PART))) - set(by_number))
    if absent:
        raise UserError(f"{parts[0].file}: is a part of {case}, but part {some(absent)} is missing")
    return [by_number[number] for number in sorted(by_number)]
