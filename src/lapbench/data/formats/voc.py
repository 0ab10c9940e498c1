"""Pascal VOC: one XML file for each picture."""

import html
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from lapbench.core.naming import read_names, still_of
from lapbench.data.boxes import tool_name
from lapbench.data.formats.frames import read_each
from lapbench.data.formats.interface import Box, LabelFormat, LabelledFrame, Place, Reading
from lapbench.data.formats.parsing import opening, read_label_xml, reading_as
from lapbench.data.formats.shapes import turned

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _read_file(path: Path, place: Place) -> list[LabelledFrame]:
    root = read_label_xml(path)
    boxes = []
    with reading_as(path, "a Pascal VOC file"):
        size = int(float(root.findtext("size/width", ""))), int(float(root.findtext("size/height", "")))
        for item in root.findall("object"):
            # CVAT keeps a box's track and rotation among its attributes.
            attributes = {each.findtext("name"): each.findtext("value") for each in item.iter("attribute")}
            track = attributes.get("track_id")
            x1, y1, x2, y2 = (float(item.findtext(f"bndbox/{tag}", "").replace(",", ".")) for tag in CORNERS)
            box = Box(tool_name(item.findtext("name", "")), x1, y1, x2, y2, track=int(track) if track else None)
            boxes.append(turned(box, float(attributes.get("rotation") or 0)))
    return [place.labelled(size, boxes)]


def _declared_picture(path: Path) -> Path:
    """For a label file whose own name gives no case, the picture that it names, if that one's does."""
    if any(not still.case_is_folder for still in read_names([path]).values()):
        return path
    declared = re.search(r"<filename>\s*([^<]+?)\s*</filename>", path.read_text("utf-8", "replace"))
    picture = path.parent / PureWindowsPath(html.unescape(declared[1])).name if declared else path
    return picture if any(not still.case_is_folder for still in read_names([picture]).values()) else path


class Voc(LabelFormat):
    """Lists such as `ImageSets` are not used: they put frames of one operation on both sides of a split."""

    name = "voc"

    def claims(self, file: Path) -> bool:
        if file.suffix.lower() != ".xml" or file.stem.endswith("_flip"):
            return False
        text = opening(file)
        # A label file that was cut off to nothing must be reported too.
        return bool(re.search(r"<annotation[\s>]", text)) or (not text.strip() and still_of(file) is not None)

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        stems = {picture.stem for picture in reading.pictures}
        pictures = {file: file if file.stem in stems else _declared_picture(file) for file in files}
        places = reading.places(pictures.values())
        return read_each(files, lambda path: _read_file(path, places[pictures[path]]))
