"""Label Studio's JSON export, of pictures. Its YOLO, COCO and Pascal VOC exports are read as those formats."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from lapbench.core.errors import UserError
from lapbench.core.naming import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from lapbench.data.boxes import tool_name
from lapbench.data.formats.frames import read_each
from lapbench.data.formats.interface import Box, LabelFormat, LabelledFrame, Reading, Size
from lapbench.data.formats.parsing import opening, read_label_json, reading_as
from lapbench.data.formats.shapes import turned

Record = Mapping[str, Any]


def _picture(task: Record, path: Path) -> Path:
    """From an address such as `/data/upload/3/1a2b3c4d-op_25.jpg` or `/data/local-files/?d=ward/op_25.jpg`."""
    for address in task["data"].values():
        name = PurePosixPath(unquote(str(address)).split("?d=")[-1].split("?")[0].replace("\\", "/"))
        if name.suffix.lower() in VIDEO_SUFFIXES:
            raise UserError(
                f"{path}: labels a video, in frames of Label Studio's own rate and with no size. Label stills there, "
                "as `lapbench export` makes them, or the video in CVAT"
            )
        if name.suffix.lower() in IMAGE_SUFFIXES:
            # An upload's folder is the project's number.
            is_upload = "upload" in name.parts or name.parent.name == "data"
            return path.parent / ("" if is_upload else name.parent.name) / name.name
    raise UserError(f"{path}: task {task.get('id')} names no picture")


def _box(result: Record, results: Sequence[Record], size: Size, path: Path) -> Box:
    """Positions are percentages. A rectangle turns about its top left corner."""
    value = result["value"]
    companions = [each["value"] for each in results if each is result or each.get("id", 0) == result.get("id")]
    labels = {
        label
        for each in companions
        for key in ("rectanglelabels", "polygonlabels", "labels")
        for label in each.get(key, [])
    }
    if len(labels) != 1:
        raise UserError(f"{path}: a region has {len(labels)} labels, and needs one: its tool")
    tool = tool_name(labels.pop())
    width, height = size
    if "points" in value:
        return Box.around(
            tool, [x * width / 100 for x, _ in value["points"]], [y * height / 100 for _, y in value["points"]]
        )
    x1 = value["x"] * width / 100
    y1 = value["y"] * height / 100
    box = Box(tool, x1, y1, x1 + value["width"] * width / 100, y1 + value["height"] * height / 100)
    return turned(box, value.get("rotation") or 0, (x1, y1))


def _regions(results: Sequence[Record], path: Path) -> list[Record]:
    """The rectangles and polygons. A region whose label was chosen apart from its shape is listed twice."""
    regions = {}
    for number, result in enumerate(results):
        keys = set(result.get("value", {}))
        if keys & {"rle", "radiusX"}:
            raise UserError(f"{path}: has a region drawn with the brush or as an ellipse; draw rectangles or polygons")
        if "points" in keys or "height" in keys:
            regions[result.get("id", number)] = result
    return list(regions.values())


def _results(task: Record, path: Path) -> list[Record] | None:
    """What was drawn on one picture; None if nobody has labelled it."""
    done = [each for each in task.get("annotations", []) if not each.get("was_cancelled")]
    done = [each for each in done if each.get("ground_truth")] or done
    if len(done) > 1:
        raise UserError(f"{path}: task {task.get('id')} was labelled {len(done)} times; mark one as the ground truth")
    return done[0]["result"] if done else None


def _read_file(path: Path, reading: Reading) -> list[LabelledFrame]:
    tasks = read_label_json(path)
    frames = []
    unlabelled = []
    with reading_as(path, "Label Studio's JSON"):
        if not all("data" in task for task in tasks):
            raise UserError(f"{path}: is Label Studio's JSON-MIN, which leaves out too much; export it as JSON")
        pictures = [_picture(task, path) for task in tasks]
        places = reading.places(pictures)
        drawn = [_results(task, path) for task in tasks]
        sizes: dict[Path | str, Size] = {}
        for picture, results in zip(pictures, drawn, strict=True):
            for result in results or []:
                if "original_width" in result:
                    size = int(result["original_width"]), int(result["original_height"])
                    sizes[picture] = sizes[places[picture].case] = size
        for picture, results in zip(pictures, drawn, strict=True):
            if results is None:
                unlabelled.append(picture.name)
                continue
            case = places[picture].case
            size = sizes.get(picture) or sizes.get(case) or reading.size_of(case, path)
            boxes = [_box(result, results, size, path) for result in _regions(results, path)]
            frames.append(places[picture].labelled(size, boxes))
        others = {result["type"] for results in drawn for result in results or [] if not _regions([result], path)}
    reading.account.left_out(path, "tasks that nobody has labelled", unlabelled)
    reading.account.left_out(path, "other kinds of result", sorted(others))
    return frames


class LabelStudio(LabelFormat):
    """A list of tasks. Predictions in it are a model's, and are not read."""

    name = "label_studio"

    def claims(self, file: Path) -> bool:
        text = opening(file).lstrip() if file.suffix.lower() == ".json" else ""
        return text.startswith("[") and ('"annotations"' in text or '"original_width"' in text)

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        return read_each(files, lambda path: _read_file(path, reading))
