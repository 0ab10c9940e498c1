"""How the files of footage are named."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lapbench.core.errors import UserError

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".webm"),
    *(".mxf", ".flv", ".vob", ".asf", ".3gp", ".ogv", ".dcm"),
}
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
STILL = re.compile(r"(?:(?:frame|image|img)[_-]?|(?P<case>.+)_)?(?P<frame>\d+)", re.IGNORECASE)
# Label Studio puts a random number before the name of each upload.
UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?(?:-|__)(?=.)")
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


@dataclass(frozen=True)
class Still:
    """What a picture's name says."""

    case: str
    frame: int
    case_is_folder: bool
    """Whether the name gives only the frame, so that the case is the folder's name."""


def plain_path(path: Path) -> Path:
    """The absolute path with no `..`. Links are not followed: what they point to is often named by a hash."""
    return Path(os.path.normpath(path.absolute()))


def folder_case(path: Path) -> str:
    """The name of the nearest folder around a file that could be a case's."""
    return next(folder.name for folder in plain_path(path).parents if not GENERIC.fullmatch(folder.name))


def _read_name(path: Path, stem: str) -> Still | None:
    if ROBOFLOW_SUFFIX.search(stem):
        stem = ROBOFLOW_VIDEO.sub("_", ROBOFLOW_SUFFIX.sub("", stem))
    name = STILL.fullmatch(stem)
    if name is None:
        return None
    return Still(name["case"] or folder_case(path), int(name["frame"]), not name["case"])


def still_of(path: Path) -> tuple[str, int] | None:
    """`v02_000400.jpg`, `v02/000400.jpg` and `v02/Frames/frame_400.jpg` are all case `v02`, frame 400."""
    still = _read_name(path, path.stem)
    return None if still is None else (still.case, still.frame)


def read_names(pictures: Iterable[Path]) -> dict[Path, Still]:
    """The pictures of one set whose names give a frame, read without what a labelling tool has added.

    An upload's random prefix is on one picture only, and some have letters. A date or a pseudonym is not like that.
    """
    pictures = list(pictures)
    prefixes = {path.stem: found[0] for path in pictures if (found := UPLOAD_PREFIX.match(path.stem))}
    uses = Counter(prefixes.values())
    uploads = {stem: prefix for stem, prefix in prefixes.items() if uses[prefix] == 1}
    if not any(re.search("[a-f]", prefix) for prefix in uploads.values()):
        uploads = {}
    named = {path: _read_name(path, path.stem.removeprefix(uploads.get(path.stem, ""))) for path in pictures}
    return {path: still for path, still in named.items() if still}


def are_copies(first: Path, second: Path) -> bool:
    """Whether two files of one case and frame are Roboflow's augmented copies of one picture."""
    return bool(ROBOFLOW_SUFFIX.search(first.stem) and ROBOFLOW_SUFFIX.search(second.stem))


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


def loose_name(name: str) -> str:
    """What is left of a name when zeros before numbers, accents and punctuation are lost, as in a spreadsheet."""
    words = re.findall(r"\d+|[^\W\d_]+", re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", same_name(name))))
    return " ".join(word.lstrip("0") for word in words)


def footage_names(labels: Iterable[str], recordings: Iterable[str]) -> dict[str, str]:
    """Each label's case as the footage spells it, where only letter case, accents' coding or a suffix differ."""
    spellings = defaultdict(list)
    for case in recordings:
        spellings[same_name(case)].append(case)
    matches = {label: spellings[same_name(label)] for label in labels}
    return {label: cases[0] if len(cases) == 1 else label for label, cases in matches.items()}
