"""CholecTrack20: a JSON file for each operation, with three kinds of identity and a published split."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lapbench.data.formats.cholec import FPS, TOOLS, CholecSet, footage_named
from lapbench.data.formats.frames import read_each
from lapbench.data.formats.interface import Box, LabelledFrame, Reading, Size
from lapbench.data.formats.parsing import read_label_json, reading_as
from lapbench.video.recordings import Recording

PART_FOLDERS = {"Training": "train", "Validation": "val", "Testing": "test"}
# The labels of these two do not belong to their pictures.
MISLABELLED = ("VID30", "VID31")
PLACEHOLDER = [-1, -1, -1, -1]


def _box(record: Mapping[str, Any], size: Size) -> Box:
    x, y, w, h = record["tool_bbox"]
    width, height = size
    return Box(
        dict(enumerate(TOOLS))[record["instrument"]],
        x * width,
        y * height,
        x * width + w * width,
        y * height + h * height,
        track=int(record["intraoperative_track"]),
        track_in_body=int(record["intracorporeal_track"]),
        track_in_view=int(record["visibility_track"]),
    )


def _read_file(path: Path, reading: Reading) -> list[LabelledFrame]:
    case = footage_named(path.stem, reading, path)
    recording = reading.recordings[case]
    size = recording.size()
    # The keys and the stills' names count from 1, a video's frames from 0.
    first_key = 0 if recording.stills else 1
    frames = []
    placeholders = []
    with reading_as(path, "in CholecTrack20's layout"):
        for key, records in read_label_json(path)["annotations"].items():
            boxes = [_box(record, size) for record in records if record["tool_bbox"] != PLACEHOLDER]
            placeholders += [f"frame {key}"] * (len(records) - len(boxes))
            frames.append(LabelledFrame(path, case, int(key) - first_key, size, boxes, FPS, counts_frames=True))
    reading.account.left_out(path, "placeholders of -1 for a box", placeholders)
    return frames


class CholecTrack20(CholecSet):
    """`Training/VID02/VID02.json`, beside `Frames/` or a video."""

    name = "cholectrack20"

    def claims(self, file: Path) -> bool:
        return file.suffix.lower() == ".json" and file.absolute().parent.parent.name in PART_FOLDERS

    def recognises(self, folder: Path) -> bool:
        return any(any(folder.glob(f"{part}/VID*/[Vv]*.json")) for part in PART_FOLDERS)

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        mislabelled = [file for file in files if file.stem.upper() in MISLABELLED]
        names = [file.stem for file in mislabelled]
        reading.account.left_out(reading.root, "operations whose labels do not belong to their pictures", names)
        return read_each((file for file in files if file not in mislabelled), lambda path: _read_file(path, reading))

    def published_part(self, recording: Recording) -> str | None:
        return next((PART_FOLDERS[each.name] for each in recording.path.parents if each.name in PART_FOLDERS), None)
