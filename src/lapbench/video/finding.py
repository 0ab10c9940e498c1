"""Sorts the files in a folder into operations."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from lapbench.core.errors import Problems, UserError, some
from lapbench.core.naming import GENERIC, IMAGE_SUFFIXES, VIDEO_SUFFIXES, files_in, is_mask, same_name, still_of
from lapbench.core.progress import say
from lapbench.video.recordings import Recording

MARKED_PART = re.compile(r"(?P<case>.*?)[ _.-]*(?<![a-z])part[ _.-]*(?P<number>\d+)\)?", re.IGNORECASE)
NUMBERED = re.compile(r"(?P<case>.*?)(?:^|[ _.(-]+)(?P<number>\d+)\)?")


def _place(file: Path, root: Path, names: set[str]) -> tuple[str, int | None]:
    """A video's case, and its number if it is a part. `ward_2.mp4` is a part only if the labels know a case `ward`."""
    folder = file.resolve().parent.name
    if same_name(file.stem) in names:
        return file.stem, None
    if marked := MARKED_PART.fullmatch(file.stem):
        return marked["case"].rstrip(" (") or folder, int(marked["number"])
    numbered = NUMBERED.fullmatch(file.stem)
    if numbered and same_name(numbered["case"]) in names:
        return numbered["case"], int(numbered["number"])
    if same_name(folder) in names:
        digits = re.findall(r"\d+", file.stem)
        return folder, int(digits[-1]) if digits else None
    if not names and file.stem in ("1", "01", "001") and file.parent != root and not GENERIC.fullmatch(folder):
        raise UserError(
            f"{file.parent}: its numbered videos could be cases, or parts of one. Name parts like {folder}_part1, or "
            "list the cases in a cases table"
        )
    return file.stem, None


def _join(case: str, parts: list[tuple[int | None, Path]]) -> Recording:
    if len(parts) == 1 and (parts[0][0] or 0) <= 1:
        return Recording(parts[0][1])
    by_number = {number: file for number, file in parts if number is not None}
    if len(by_number) < len(parts):
        raise UserError(
            f"{some(file for _, file in parts)}: have the same case name, {case}, but not as numbered parts"
        )
    if absent := sorted(set(range(1, min(max(by_number), 9999))) - set(by_number)):
        raise UserError(f"{parts[0][1]}: is a part of {case}, but part {some(absent)} is missing")
    first, *later = (by_number[number] for number in sorted(by_number))
    return Recording(first, tuple(later))


def find_recordings(
    paths: Iterable[Path], stills_fps: float, names: Iterable[str] = (), problems: Problems | None = None
) -> dict[str, Recording]:
    """Videos, and all videos and stills below folders, by case. `names` are the cases that labels speak of.

    With `problems`, whatever cannot be sorted out is noted there, and the rest is returned.
    """
    noted, known = problems or Problems(), set(map(same_name, names))
    videos: dict[str, list[tuple[int | None, Path]]] = defaultdict(list)
    stills: dict[str, dict[int, Path]] = defaultdict(dict)
    for path in (given := dict.fromkeys(paths)):
        with noted.gather():
            files = [path] if path.is_file() else files_in(path)
            own_videos = [file for file in files if file == path or file.suffix.lower() in VIDEO_SUFFIXES]
            own_stills = {
                file: name
                for file in files
                if file.suffix.lower() in IMAGE_SUFFIXES and not is_mask(file, path) and (name := still_of(file))
            }
            if not own_videos and not own_stills:
                raise UserError(f"{path}: holds no videos, and no images named like v02_000400.jpg (case, then frame)")
            for file in own_videos:
                case, number = _place(file, path if path.is_dir() else path.parent, known)
                videos[case].append((number, file))
            for file, (case, number) in own_stills.items():
                if (other := stills[case].setdefault(number, file)) != file:
                    noted.add(f"{file}: has the same case and frame number as {other}")
    if dense := [case for case, own in stills.items() if case not in videos and any(at + 1 in own for at in own)]:
        say(f"The stills of {some(dense)} are taken as frames of a video at {stills_fps:g} a second (data.stills_fps).")
    # Numbered pictures named after a video are its screenshots or its frames; the video has them all.
    found = {case: Recording(min(own.values()).parent, (), own, stills_fps) for case, own in stills.items()}
    for case, parts in videos.items():
        with noted.gather():
            if len(parts) == 1 and (lone := parts[0][1]) in given:  # One part, asked for by name, is a case of its own.
                found[lone.stem] = Recording(lone)
            else:
                found[case] = _join(case, parts)
    if problems is None:
        noted.raise_any()
    return dict(sorted(found.items()))
