"""YOLO text, as Ultralytics, Roboflow, CVAT and Label Studio write it: one file for each picture."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from lapbench.core.errors import UserError, some
from lapbench.core.naming import GENERIC, ROBOFLOW_SUFFIX, plain_path, read_names, still_of
from lapbench.core.params import load_yaml
from lapbench.data.boxes import tool_name
from lapbench.data.formats.frames import read_each
from lapbench.data.formats.interface import MAX_FRAMES, Box, LabelFormat, LabelledFrame, Reading, Size
from lapbench.data.formats.parsing import opening, read_label_json, reading_as
from lapbench.data.tables import read_table_text
from lapbench.video.recordings import still_size

CLASS_LISTS = ("classes.txt", "obj.names", "_classes.txt", "_darknet.labels")
FIRST_LINE = re.compile(r"\s*\d+(?:\.0*)?(?:[ \t]+[-+\d.,eE]+){4,}")
PREDICTION_FOLDER = re.compile(r"(?:predict|track|exp)-?\d*")
# Tools that clip nothing write corners a little outside the picture. Pixels are far larger.
LARGEST_FRACTION = 1.5


@dataclass(frozen=True)
class Classes:
    """What the numbers on a line mean."""

    names: dict[int, str]
    has_keypoints: bool = False
    """Whether a box is followed by points, which would otherwise be taken for a polygon."""


def _declared_names(file: Path) -> dict[int, str] | None:
    """The classes that a file lists, or None if it is no list of classes."""
    name = file.name.lower()
    if name in CLASS_LISTS or file.suffix == ".names":
        names = [line for line in read_table_text(file).splitlines() if line.strip()]
    elif file.suffix.lower() in (".yaml", ".yml") and re.search(r"(?m)^names\s*:", read_table_text(file)):
        names = load_yaml(file)["names"]
    elif name in ("data.yaml", "dataset.yaml"):
        raise UserError(f"{file}: has no names, so the class numbers could be any tools")
    elif name == "notes.json":
        with reading_as(file, "Label Studio's list of classes"):
            return {int(each["id"]): tool_name(each["name"]) for each in read_label_json(file)["categories"]}
    else:
        return None
    with reading_as(file, "a list of classes"):
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): tool_name(str(text)) for number, text in numbered}


class ClassNames:
    """Finds what a label file's numbers mean: the nearest list of classes around it, or else the study's tools."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.of_folder = cache(self._of_folder)

    def _lists_in(self, folder: Path) -> dict[Path, dict[int, str]]:
        candidates = (file for file in sorted(folder.iterdir()) if file.is_file() and not file.name.startswith("."))
        return {file: names for file in candidates if (names := _declared_names(file))}

    def _of_folder(self, folder: Path) -> Classes:
        lists = self._lists_in(folder)
        if not lists and folder != self._reading.root:
            return self.of_folder(folder.parent)
        lists = lists or self._lists_elsewhere()
        if not lists:
            names = dict(enumerate(self._reading.tools))
            self._say(folder, "no data.yaml or classes.txt, so the classes follow tools in params.yaml", names)
            return Classes(names)
        first, *others = lists
        for other in others:
            if lists[other] != lists[first]:
                raise UserError(f"{first} and {other} give the class numbers different tools; keep the right one")
        self._reading.account.use(lists)
        self._say(first, "the classes are", lists[first])
        with_keypoints = [file for file in lists if "kpt_shape" in read_table_text(file)]
        for file in with_keypoints:
            self._reading.account.understood(file, "each box is followed by keypoints, which are not used")
        return Classes(lists[first], bool(with_keypoints))

    def _lists_elsewhere(self) -> dict[Path, dict[int, str]]:
        """Lists in a folder beside the labels, or above a part such as `train` or `train/labels` given alone."""
        lists = {file: names for file in self._reading.files if (names := _declared_names(file))}
        folder = self._reading.root.resolve()
        while not lists and GENERIC.fullmatch(folder.name):
            folder = folder.parent
            lists = self._lists_in(folder)
        return lists

    def _say(self, path: Path, how: str, names: dict[int, str]) -> None:
        self._reading.account.understood(path, f"{how}: {some((f'{n} {tool}' for n, tool in names.items()), 50)}")


def _numbers(path: Path) -> dict[int, list[float]]:
    """The numbers of each line that has any."""
    lines = {}
    for number, line in enumerate(read_table_text(path).splitlines(), 1):
        try:
            values = [float(word.replace(",", ".")) for word in line.split()]
        except ValueError:
            raise UserError(f"{path}, line {number}: is not a class and the numbers of a box") from None
        if values:
            lines[number] = values
    return lines


def _box(values: list[float], classes: Classes, size: Size, where: str) -> Box:
    """From `class x y w h [score] [track]`, or from `class x1 y1 x2 y2 x3 y3 ... [score]`, a polygon."""
    number, *rest = values[:5] if classes.has_keypoints else values
    names = classes.names
    if len(rest) < 4 or not np.isfinite(values).all():
        raise UserError(f"{where}: is not a class and the numbers of a box")
    if number not in names:
        raise UserError(f"{where}: class {number:g} is not one of the {len(names)} tools")
    track = None
    # A tracker's identity is a whole number from 1. A triangle's last corner at the very edge is the rarer reading.
    if len(rest) == 6 and rest[-1] >= 1 and rest[-1].is_integer() and (rest[-1] > 1 or 0 < rest[-2] < 1):
        track = int(rest.pop())
    if len(rest) == 5 and rest[-1] > 1 and rest[-1].is_integer():
        track = int(rest.pop())
    score = rest.pop() if len(rest) % 2 else None
    if max(rest) > LARGEST_FRACTION or (len(rest) == 4 and min(rest[2:]) < 0):
        raise UserError(f"{where}: YOLO boxes and polygons are fractions of the picture")
    xs, ys = rest[0::2], rest[1::2]
    if len(rest) == 4:
        x, y, w, h = rest
        xs, ys = [x - w / 2, x + w / 2], [y - h / 2, y + h / 2]
    width, height = size
    return Box(names[int(number)], min(xs) * width, min(ys) * height, max(xs) * width, max(ys) * height, score, track)


def _pair(labels: Sequence[Path], pictures: Sequence[Path]) -> dict[Path, Path]:
    """Each label file's picture, where there is one: that of the same case, frame and name."""
    named = read_names([*labels, *pictures])
    by_name = {(named[picture], picture.stem): picture for picture in pictures if picture in named}
    by_frame = {(still.case, still.frame): picture for (still, _), picture in by_name.items()}
    pairs = {}
    for label in labels:
        still = named.get(label)
        picture = by_name.get((still, label.stem)) if still else None
        if still and not picture and not ROBOFLOW_SUFFIX.search(label.stem):
            picture = by_frame.get((still.case, still.frame))
        if picture:
            pairs[label] = picture
    return pairs


class Yolo(LabelFormat):
    """A picture with no label file shows no instrument, if it lies among labelled pictures of its operation."""

    name = "yolo"

    def claims(self, file: Path) -> bool:
        if file.suffix.lower() != ".txt" or file.name == "gt.txt":
            return False
        text = opening(file)
        return bool(FIRST_LINE.match(text)) or (not text.strip() and still_of(file) is not None)

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        classes = ClassNames(reading)
        pictures = reading.pictures
        # A file that is named like a picture, or like the labels beside it, is a label however damaged it is.
        texts = [file for file in reading.files if file.suffix.lower() == ".txt"]
        pairs = _pair(texts, pictures)
        folders = {file.parent for file in files}
        labels = sorted({*files, *pairs, *(file for file in read_names(texts) if file.parent in folders)})
        reading.account.use(labels)
        places = reading.places(pairs.get(label, label) for label in labels)

        def read_labelled(path: Path) -> list[LabelledFrame]:
            place = places[pairs.get(path, path)]
            size = still_size(pairs[path]) if path in pairs else reading.size_of(place.case, path)
            meaning = classes.of_folder(path.parent)
            boxes = [_box(values, meaning, size, f"{path}, line {line}") for line, values in _numbers(path).items()]
            return [place.labelled(size, boxes)]

        frames = _with_predicted_videos(read_each(labels, read_labelled), reading)
        return frames + _backgrounds(pictures, set(pairs.values()), reading)


def _is_prediction_on_video(frame: LabelledFrame, reading: Reading) -> bool:
    """Such as `predict2/labels/op_7.txt`, which Ultralytics writes for `op.mp4`."""
    path = plain_path(frame.origin)
    recording = reading.recordings.get(frame.case)
    if recording is None or recording.stills or reading.first_number or path.stem != f"{frame.case}_{frame.frame}":
        return False
    return frame.frame > 0 and path.parent.name == "labels" and bool(PREDICTION_FOLDER.fullmatch(path.parents[1].name))


def _with_predicted_videos(frames: Sequence[LabelledFrame], reading: Reading) -> list[LabelledFrame]:
    """Ultralytics counts a video's frames from 1, and writes no file for a frame in which it found nothing."""
    result = []
    predicted: dict[str, dict[int, LabelledFrame]] = defaultdict(dict)
    for frame in frames:
        if _is_prediction_on_video(frame, reading):
            predicted[frame.case][frame.frame - 1] = replace(frame, frame=frame.frame - 1, counts_frames=True)
        else:
            result.append(frame)
    for case, found in predicted.items():
        first = found[min(found)]
        reading.account.understood(first.origin.parent, f"Ultralytics' output for {case}, which counts frames from 1")
        # With no two neighbours among them, frames may have been skipped (`vid_stride`).
        saw_every_frame = any(number + 1 in found for number in found)
        numbers = range(max(found) + 1) if saw_every_frame and max(found) < MAX_FRAMES else sorted(found)
        result += [found.get(number) or replace(first, frame=number, boxes=[]) for number in numbers]
    return result


def _backgrounds(pictures: Sequence[Path], paired: set[Path], reading: Reading) -> list[LabelledFrame]:
    """An operation with no label file at all has not been labelled yet."""
    places = reading.places(read_names(pictures))
    folders = {picture.parent for picture in paired}
    cases = {places[picture].case for picture in paired}
    other_labels = {file.stem for file in reading.files if file.suffix.lower() == ".xml"}
    bare = [picture for picture in places if picture not in paired and picture.stem not in other_labels]
    empty = [picture for picture in bare if picture.parent in folders and places[picture].case in cases]
    if empty:
        count = f"{len(empty)} pictures have no label file, which in YOLO means no instrument"
        reading.account.understood(reading.root, f"{count} ({some((each.name for each in empty), 3)})")
    return [places[picture].labelled(still_size(picture), []) for picture in empty]
