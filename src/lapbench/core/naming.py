"""How the files of footage are named."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".webm"}
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp"}
STILL = re.compile(r"(?:(?:frame|image|img)[_-]?|(?P<case>.+)_)?(?P<frame>\d+)", re.IGNORECASE)
# A folder with one of these names says what it holds, not whose.
GENERIC = {"frames", "images", "img1", "labels", "videos"}


def still_of(path: Path) -> tuple[str, int] | None:
    """`v02_000400.jpg`, `v02/000400.jpg` and `v02/Frames/frame_400.jpg` are all case `v02`, frame 400."""
    if (name := STILL.fullmatch(path.stem)) is None:
        return None
    folders = (folder.name for folder in path.resolve().parents if folder.name.lower() not in GENERIC)
    return name["case"] or next(folders), int(name["frame"])


def same_name(name: str) -> str:
    """What is equal in two spellings of a case, as typed in a table and as a file's name."""
    stem, dot, suffix = name.rpartition(".")
    return unicodedata.normalize("NFKC", stem if (dot + suffix).lower() in VIDEO_SUFFIXES else name).strip().casefold()


def footage_names(labels: Iterable[str], recordings: Iterable[str]) -> dict[str, str]:
    """Each label's case as the footage spells it, where only letter case, accents' coding or a suffix differ."""
    spellings = defaultdict(list)
    for case in recordings:
        spellings[same_name(case)].append(case)
    return {label: own[0] if len(own := spellings[same_name(label)]) == 1 else label for label in labels}
