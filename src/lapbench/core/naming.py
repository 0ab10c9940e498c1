"""How the files of footage are named."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from lapbench.core.errors import UserError

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".webm"}
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp"}
STILL = re.compile(r"(?:(?:frame|image|img)[_-]?|(?P<case>.+?)(?:[_-](?:frame|image|img)[_-]?|_))?(?P<frame>\d+)", re.I)
# Label Studio puts 8 hexadecimal digits before an upload's name. Digits alone may be a date or a patient's number.
UPLOAD_PREFIX = re.compile(r"^(?!\d{8}-)[0-9a-f]{8}(?:-|__)(?=.)")
ROBOFLOW_SUFFIX = re.compile(r"(?:_(?:png|jpe?g|bmp))?\.rf\.[0-9a-z]+$", re.IGNORECASE)
# Roboflow names the frames that it cuts from a video like `op_mp4-12`.
ROBOFLOW_VIDEO = re.compile(r"_(?:mp4|mov|avi|mkv)-(?=\d+$)", re.IGNORECASE)
# A folder with such a name says what it holds, or which part of a split it is, but not whose.
GENERIC = re.compile(
    r"frames|images|img1|jpegimages|labels|masks|videos|annotations|default|upload|obj_\w+_data"
    r"|(?:train(?:ing|val)?|val(?:id|idation)?|test(?:ing)?)(?:20\d\d)?",
    re.IGNORECASE,
)
LITTER = re.compile(r"\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)


def original_stem(path: Path) -> str:
    """A picture's name without its suffix, and without what a labelling tool has added."""
    stem = UPLOAD_PREFIX.sub("", path.stem)
    if ROBOFLOW_SUFFIX.search(stem):
        stem = ROBOFLOW_VIDEO.sub("_", ROBOFLOW_SUFFIX.sub("", stem))
    return stem


def folder_case(path: Path) -> str:
    """The name of the nearest folder around a file that could be a case's. Links are not followed."""
    folders = Path(os.path.normpath(path.absolute())).parents
    return next(folder.name for folder in folders if not GENERIC.fullmatch(folder.name))


def still_of(path: Path) -> tuple[str, int] | None:
    """`v02_000400.jpg`, `v02/000400.jpg` and `v02/Frames/frame_400.jpg` are all case `v02`, frame 400."""
    name = STILL.fullmatch(original_stem(path))
    if name is None:
        return None
    return name["case"] or folder_case(path), int(name["frame"])


def is_mask(picture: Path, root: Path) -> bool:
    """Whether a picture lies in a folder named `masks` below `root`, and so is a label and no footage."""
    return "masks" in (name.lower() for name in picture.relative_to(root).parts[:-1])


def files_in(folder: Path) -> list[Path]:
    """Every file below a folder, in order, but for hidden ones and what Windows, Office and macOS leave behind."""
    if not folder.exists():
        raise UserError(f"{folder}: no such file or folder")
    files = []
    visited = set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        wanted = [name for name in sorted(subfolders) if not LITTER.fullmatch(name)]
        subfolders[:] = [name for name in wanted if Path(parent, name).resolve() not in visited]
        files += [Path(parent, name) for name in names if not LITTER.fullmatch(name)]
    return sorted(files)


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
