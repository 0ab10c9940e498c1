"""CVAT's own XML, "for images" and "for video"."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from lapbench.core.errors import UserError
from lapbench.core.naming import VIDEO_SUFFIXES, folder_case
from lapbench.data.boxes import tool_name
from lapbench.data.formats.frames import read_each
from lapbench.data.formats.interface import MAX_FRAMES, Box, LabelFormat, LabelledFrame, Place, Reading
from lapbench.data.formats.parsing import opening, read_label_xml, reading_as
from lapbench.data.formats.shapes import turned


@dataclass(frozen=True)
class Task:
    """What the file says of one video."""

    case: str
    size: tuple[int, int]
    frames: range
    """The video's frames that the task showed."""
    offset: int = 0
    """What the file adds to them. In a project's export, the numbers run on through the tasks of each subset."""


def _number(element: Element, name: str) -> float:
    return float(element.attrib[name])


def _box(shape: Element, label: str, track: int | None, path: Path) -> Box:
    tool = tool_name(label)
    if shape.tag == "box":
        x1, y1, x2, y2 = (_number(shape, name) for name in ("xtl", "ytl", "xbr", "ybr"))
    elif shape.tag == "ellipse":
        x1, x2 = (_number(shape, "cx") + side * _number(shape, "rx") for side in (-1, 1))
        y1, y2 = (_number(shape, "cy") + side * _number(shape, "ry") for side in (-1, 1))
    elif shape.tag == "mask":
        x1, y1 = _number(shape, "left"), _number(shape, "top")
        x2, y2 = x1 + _number(shape, "width"), y1 + _number(shape, "height")
    elif shape.tag == "polygon":
        points = [float(value) for value in re.split("[,;]", shape.attrib["points"])]
        return Box.around(tool, points[0::2], points[1::2], track)
    else:
        raise UserError(f"{path}: {label} is drawn as {shape.tag}, which gives no box; delete it, or draw a box")
    return turned(Box(tool, x1, y1, x2, y2, track=track), float(shape.get("rotation", 0)))


def _task(meta: Element, about: Element, path: Path, reading: Reading) -> Task:
    source = PureWindowsPath(about.findtext("source") or meta.findtext("source") or "")
    named = source.stem if source.suffix.lower() in VIDEO_SUFFIXES else None
    case = named or reading.case_of(about.findtext("name") or folder_case(path))
    stated = about.find("original_size")
    stated = meta.find("original_size") if stated is None else stated
    if stated is None:
        size = reading.size_of(case, path)
    else:
        size = int(stated.findtext("width", "")), int(stated.findtext("height", ""))
    step = re.search(r"step=(\d+)", about.findtext("frame_filter") or "")
    every = int(step[1]) if step else 1
    start = int(about.findtext("start_frame") or 0)
    return Task(case, size, range(start, start + every * int(about.findtext("size", "")), every))


def _tasks(root: Element, path: Path, reading: Reading) -> dict[str | None, Task]:
    """By their id in a project's export. The only one of a task's or job's export has none."""
    meta = root.find("meta")
    if meta is None:
        raise KeyError("meta")
    tasks: dict[str | None, Task] = {}
    offsets: Counter[str | None] = Counter()
    for about in meta.findall("project/tasks/task"):
        task = _task(meta, about, path, reading)
        tasks[about.findtext("id")] = replace(task, offset=offsets[about.findtext("subset")])
        offsets[about.findtext("subset")] += task.frames.stop
    if tasks:
        return tasks
    alone = [*meta.findall("task"), *meta.findall("job")]
    if not alone:
        raise KeyError("meta/task")
    return {None: _task(meta, alone[0], path, reading)}


def _read_tracks(root: Element, path: Path, reading: Reading) -> list[LabelledFrame]:
    """CVAT writes a box for every frame of a track, also between key frames. A frame with none shows no tool."""
    tasks = _tasks(root, path, reading)
    if sum(len(task.frames) for task in tasks.values()) > MAX_FRAMES:
        raise UserError(f"{path}: declares more than {MAX_FRAMES} frames")
    frames = {}
    for key, task in tasks.items():
        for number in task.frames:
            frames[key, number] = LabelledFrame(path, task.case, number, task.size, counts_frames=True)
    for track in root.findall("track"):
        key = None if None in tasks else track.attrib["task_id"]
        for shape in track.findall("*[@frame]"):
            if shape.get("outside") == "1":
                continue
            number = int(shape.attrib["frame"]) - tasks[key].offset
            if (key, number) not in frames:
                raise UserError(f"{path}: has a box on frame {shape.attrib['frame']}, which is not among its task's")
            frames[key, number].boxes.append(_box(shape, track.attrib["label"], int(track.attrib["id"]), path))
    return list(frames.values())


def _places(root: Element, images: Sequence[Element], path: Path, reading: Reading) -> list[Place]:
    """Stills are placed by their names, and the frames of a video by their task."""
    pictures = [path.parent / PureWindowsPath(image.attrib["name"]).as_posix() for image in images]
    places = reading.places(pictures)
    sources = [PureWindowsPath(source.text or "") for source in root.iterfind("meta//source")]
    filmed = [source.suffix.lower() in VIDEO_SUFFIXES for source in sources]
    if not any(filmed):
        if len(places) < len(pictures):
            raise UserError(f"{path}: two of its pictures have one name; export each task by itself")
        return [places[picture] for picture in pictures]
    if len(filmed) < len(root.findall("meta/project/tasks/task")) or not all(filmed):
        raise UserError(f"{path}: has tasks of videos and of stills; export each task by itself")
    tasks = _tasks(root, path, reading)
    of_images = [tasks[None if None in tasks else image.attrib["task_id"]] for image in images]
    return [
        Place(picture, task.case, places[picture].frame - task.offset, counts_frames=True)
        for picture, task in zip(pictures, of_images, strict=True)
    ]


def _read_images(root: Element, path: Path, reading: Reading) -> list[LabelledFrame]:
    images = root.findall("image")
    frames = []
    for image, place in zip(images, _places(root, images, path, reading), strict=True):
        size = int(image.attrib["width"]), int(image.attrib["height"])
        boxes = [_box(shape, shape.attrib["label"], None, path) for shape in image if shape.tag != "tag"]
        frames.append(place.labelled(size, boxes))
    return frames


def _read_file(path: Path, reading: Reading) -> list[LabelledFrame]:
    root = read_label_xml(path)
    attributes = {each.get("name", "") for each in root.iterfind(".//attribute[@name]")}
    reading.account.left_out(path, "attributes", sorted(attributes))
    reading.account.left_out(path, "kinds of tag", sorted({each.get("label", "") for each in root.iter("tag")}))
    with reading_as(path, "CVAT's XML"):
        if root.find("image") is None:
            return _read_tracks(root, path, reading)
        if root.find("track") is not None:
            raise UserError(f"{path}: holds both pictures and tracks; export it as CVAT for video, or for images")
        return _read_images(root, path, reading)


class Cvat(LabelFormat):
    """`annotations.xml`."""

    name = "cvat"

    def claims(self, file: Path) -> bool:
        return file.suffix.lower() == ".xml" and bool(re.search(r"<annotations[\s>]", opening(file)))

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        return read_each(files, lambda path: _read_file(path, reading))
