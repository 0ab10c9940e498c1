"""Sorts the files in a folder into operations."""

import configparser
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some
from lapbench.core.files import read_text
from lapbench.core.naming import (
    GENERIC,
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    are_copies,
    files_in,
    is_mask,
    plain_path,
    read_names,
    same_name,
)
from lapbench.core.outputs import without_outputs
from lapbench.core.progress import say
from lapbench.video.parts import RECORDER_NAME, Part, in_order
from lapbench.video.recordings import Recording

MARKED_PART = re.compile(r"(?P<case>.*?)[ _.-]*(?<![a-z])part[ _.-]*(?P<number>\d+)\)?", re.IGNORECASE)
NUMBERED = re.compile(r"(?P<case>.*?)(?:^|[ _.(-]+)(?P<number>\d+)\)?")
# Footage that lapbench does not read, but that nobody should believe it has.
OTHER_FOOTAGE_SUFFIXES = {".h264", ".h265", ".hevc", ".m2v", ".dv", ".mod", ".mjpeg", ".gif", ".heic", ".zip"}


@dataclass(frozen=True)
class MotSequence:
    """What a MOTChallenge folder's `seqinfo.ini` declares."""

    fps: float | None = None
    length: int | None = None
    size: tuple[int, int] | None = None

    @classmethod
    def of(cls, folder: Path) -> "MotSequence":
        """All None where the folder has no such file."""
        path = folder / "seqinfo.ini"
        if not path.is_file():
            return cls()
        parser = configparser.ConfigParser(interpolation=None)
        try:
            parser.read_string(read_text(path))
            section = parser["Sequence"]
            width = section.getint("imWidth")
            height = section.getint("imHeight")
            fps = section.getfloat("frameRate")
            if fps is not None and not 0 < fps < float("inf"):
                raise ValueError("frameRate must be above 0")
            return cls(fps, section.getint("seqLength"), (width, height) if width and height else None)
        except (configparser.Error, KeyError, ValueError) as error:
            raise UserError(f"{path}: is not MOTChallenge's seqinfo.ini ({' '.join(str(error).split())})") from None


def _folders_of(file: Path, root: Path) -> list[str]:
    """The names of the folders from a file up to `root`, nearest first."""
    top = plain_path(root)
    return [folder.name for folder in plain_path(file).parents if folder.is_relative_to(top)]


def _place(file: Path, root: Path, names: Collection[str]) -> tuple[str, Part]:
    """A video's case. `ward_2.mp4` is a part only if the labels know a case `ward`."""
    if same_name(file.stem) in names:
        return file.stem, Part(file)
    folders = _folders_of(file, root)
    marked = MARKED_PART.fullmatch(file.stem)
    if marked:
        return marked["case"].rstrip(" (") or folders[0], Part(file, int(marked["number"]))
    numbered = NUMBERED.fullmatch(file.stem)
    if numbered and same_name(numbered["case"]) in names:
        return numbered["case"], Part(file, int(numbered["number"]))
    for folder in folders:
        if same_name(folder) in names:
            is_counter = file.stem.isdecimal() and len(file.stem) <= 3
            return folder, Part(file, int(file.stem) if is_counter else None, by_folder=True)
    return file.stem, Part(file)


def whole_case_of(file: Path, names: Iterable[str]) -> str | None:
    """The case among `names` of which a video is a part, or the recorder's file."""
    known = set(map(same_name, names))
    case, _ = _place(file, file.parent, known)
    return case if case != file.stem and same_name(case) in known else None


def _unclear_folders(placed: Mapping[Path, str], root: Path, names: Collection[str]) -> list[Path]:
    """The folders whose videos, which no table names, are called as the parts of one operation would be."""
    by_folder = defaultdict(list)
    for file, case in placed.items():
        if case == file.stem and same_name(case) not in names and not GENERIC.fullmatch(plain_path(file).parent.name):
            by_folder[file.parent].append(file.stem)
    unclear = []
    for folder, stems in by_folder.items():
        is_counted = not names and folder != root and any(stem in ("1", "01", "001") for stem in stems)
        if is_counted or sum(bool(RECORDER_NAME.fullmatch(stem)) for stem in stems) > 1:
            unclear.append(folder)
    return unclear


def _videos(
    files: Sequence[Path], given: Path, names: Collection[str], account: Account, problems: Problems
) -> dict[str, list[Part]]:
    root = given if given.is_dir() else given.parent
    placed = {file: _place(file, root, names) for file in files}
    unclear = _unclear_folders({file: case for file, (case, _) in placed.items()}, root, names)
    if root in unclear:  # A recorder's whole card can be given as the data folder.
        unclear.remove(root)
        account.understood(root, "each video is taken as an operation. Name the parts of one like CASE_part1")
    for folder in unclear:
        problems.add(
            f"{folder}: its numbered videos could be cases, or parts of one. Name parts like {folder.name}_part1, or "
            "list the cases in a cases table"
        )
    videos = defaultdict(list)
    for file, (case, part) in placed.items():
        if file.parent not in unclear:
            videos[case].append(part)
    return videos


def _stills(pictures: Sequence[Path], given: Path, account: Account, problems: Problems) -> dict[str, dict[int, Path]]:
    named = read_names(pictures)
    stills: dict[str, dict[int, Path]] = defaultdict(dict)
    copies = []
    for file in sorted(named, key=lambda file: file.stem):
        other = stills[named[file].case].setdefault(named[file].frame, file)
        if other != file and are_copies(other, file):
            copies.append(file)
        elif other != file:
            problems.add(f"{file}: has the same case and frame number as {other}")
    nameless = [file for file in pictures if file not in named]
    account.left_out(given, "further copies of pictures, as Roboflow's augmentation makes", (f.name for f in copies))
    account.left_out(given, "pictures not named like v02_000400.jpg", (file.name for file in nameless))
    account.use([*copies, *nameless])
    return stills


def _stills_recording(stills: Mapping[int, Path], stills_fps: float) -> Recording:
    folder = min(stills.values()).parent
    if folder.name != "img1":
        return Recording(folder, (), dict(stills), stills_fps)
    first = min(1, *stills)  # MOTChallenge numbers its pictures from 1, and lapbench its frames from 0.
    renumbered = {number - first: file for number, file in stills.items()}
    return Recording(folder, (), renumbered, MotSequence.of(folder.parent).fps or stills_fps)


def _without_screenshots(pictures: Sequence[Path], videos: Mapping[str, list[Part]]) -> list[Path]:
    """Pictures in the folder of a recorder's files are its screenshots."""
    folders = {part.file.parent for parts in videos.values() for part in parts if part.by_folder}
    return [picture for picture in pictures if picture.parent not in folders]


def find_recordings(
    paths: Iterable[Path],
    stills_fps: float,
    names: Iterable[str] = (),
    problems: Problems | None = None,
    account: Account | None = None,
) -> dict[str, Recording]:
    """Videos, and all videos and stills below folders, by case. `names` are the cases that labels speak of.

    With `problems`, whatever cannot be sorted out is noted there, and the rest is returned. What was understood or left
    out goes into `account`, or else is printed.
    """
    noted = problems or Problems()
    told = account or Account()
    known = set(map(same_name, names))
    given = list(dict.fromkeys(paths))
    videos: dict[str, list[Part]] = defaultdict(list)
    found: dict[str, Recording] = {}
    for path in given:
        with noted.gather():
            files = [path] if path.is_file() else without_outputs(files_in(path))
            video_files = [file for file in files if file == path or file.suffix.lower() in VIDEO_SUFFIXES]
            pictures = [file for file in files if file != path and file.suffix.lower() in IMAGE_SUFFIXES]
            for case, parts in _videos(video_files, path, known, told, noted).items():
                videos[case] += parts
            pictures = _without_screenshots([file for file in pictures if not is_mask(file, path)], videos)
            stills = _stills(pictures, path, told, noted)
            if not video_files and not stills:
                raise UserError(f"{path}: holds no videos, and no images named like v02_000400.jpg (case, then frame)")
            for case, by_frame in stills.items():
                if case in found:
                    raise UserError(f"{path}: holds stills of {case}, as {found[case].path} does; put them together")
                found[case] = _stills_recording(by_frame, stills_fps)
            other = [file for file in files if file != path and file.suffix.lower() in OTHER_FOOTAGE_SUFFIXES]
            told.left_out(path, "files of a kind that is not read", (file.name for file in other))
            told.use([*video_files, *other, *(file for by_frame in stills.values() for file in by_frame.values())])
    # Numbered pictures named after a video are its screenshots or its frames; the video has them all.
    filmed = set(map(same_name, videos))
    found = {case: recording for case, recording in found.items() if same_name(case) not in filmed}
    for rate in sorted({recording.stills_fps for recording in found.values()}):
        alike = {case: each.stills for case, each in found.items() if each.stills_fps == rate}
        dense = [case for case, stills in alike.items() if any(frame + 1 in stills for frame in stills)]
        if dense and account is None:
            say(f"The stills of {some(dense)} are taken as frames of a video at {rate:g} a second (data.stills_fps).")
    for case, parts in videos.items():
        with noted.gather():
            if len(parts) == 1 and parts[0].file in given:  # One part, asked for by name, is a case of its own.
                found[parts[0].file.stem] = Recording(parts[0].file)
            else:
                first, *later = in_order(case, parts, told)
                found[case] = Recording(first, tuple(later))
    for line in told.lines if account is None else []:
        say(line)
    if problems is None:
        noted.raise_any()
    return dict(sorted(found.items()))
