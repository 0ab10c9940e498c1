"""A spread of frames for a person to label: in CVAT, or by marks in `lapbench review`."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image

from lapbench.analysis.doubts import ReviewParams
from lapbench.analysis.store import Footage, Record
from lapbench.core.errors import UserError
from lapbench.core.files import to_json
from lapbench.core.outputs import HIDDEN, output_folder
from lapbench.core.progress import say
from lapbench.data.boxes import COLUMNS, Tools, write_boxes
from lapbench.data.footage import open_footage
from lapbench.data.formats.coco import image_name, to_coco
from lapbench.study.workspace import TRAIN_A_DETECTOR, Workspace
from lapbench.video.excerpts import Excerpts
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording

if TYPE_CHECKING:
    from lapbench.detection.detector import Detector

ARCHIVE = "cvat.zip"
DETECTIONS = "detections.csv"
EXPORT = f"{HIDDEN}/export.json"
# A box this sure is less work to correct than to draw.
SUGGESTED_SCORE = 0.3


class Export(Record):
    """What `lapbench review` needs in order to open an export."""

    cases: list[Footage]
    review: ReviewParams


def _spread_of_frames(recording: Recording, count: int) -> list[Frame]:
    """The middle frames of `count` equal stretches of the time that is not excluded."""
    excerpts = Excerpts(recording)
    numbers = np.array([number for number in excerpts.times_s.index if excerpts.counts(number)])
    if not len(numbers):
        raise UserError(f"{recording.path}: nothing is left of it after its start_s and its excluded intervals")
    chosen = numbers[(2 * np.arange(count) + 1) * len(numbers) // (2 * count)]
    return list(excerpts.at(np.unique(chosen).tolist()))


def _boxes(case: str, frames: list[Frame], detector: "Detector | None", workspace: Workspace) -> pd.DataFrame:
    """The detector's full output or, with none, a row with no box for each frame."""
    if detector is None:
        rows = [(case, frame.index, frame.time_s, *frame.size) for frame in frames]
        return pd.DataFrame(rows, columns=COLUMNS[:5]).reindex(columns=[*COLUMNS, "score"])
    from lapbench.detection.layout import LOWEST_SCORE

    params = workspace.detect_params()
    return detector.detect(case, frames, conf=LOWEST_SCORE, iou=params.iou, imgsz=params.imgsz)


def _write_frames(
    recordings: Mapping[str, Recording], detector: "Detector | None", workspace: Workspace, count: int, out: Path
) -> None:
    """Writes `cvat.zip` with `count` frames of each recording and, with a detector, its output as `detections.csv`.

    The labels to choose from are the study's `tools`. Outside a study they are the detector's, if there is one.
    """
    tools = detector.tools if detector and workspace.root is None else workspace.params.read("tools", Tools)
    tables = []
    cases = []
    with zipfile.ZipFile(out / ARCHIVE, "w") as archive:
        for case, recording in recordings.items():
            frames = _spread_of_frames(recording, count)
            tables.append(_boxes(case, frames, detector, workspace))
            footage = Footage.of(case, recording, recording.is_synthetic(), workspace.params)
            cases.append(footage.model_copy(update={"tools": tools, "suggested_s": [frame.time_s for frame in frames]}))
            for frame in frames:
                with archive.open(f"images/default/{image_name(case, frame.index)}", "w") as file:
                    Image.fromarray(frame.image).save(file, "JPEG", quality=95)
        found = pd.concat(tables, ignore_index=True)
        suggested = to_coco(found[found["score"] >= SUGGESTED_SCORE], tools, found)
        archive.writestr("annotations/instances_default.json", to_json(suggested))
    if detector:
        write_boxes(out / DETECTIONS, found)
    Export(cases=cases, review=workspace.params.read("review", ReviewParams)).save(out / EXPORT)


def export_footage(videos: Sequence[Path], out: Path, count: int, workspace: Workspace, weights: Path | None) -> Path:
    """Exports `count` frames of each case, and returns the archive's path. It needs no detector."""
    recordings = open_footage(videos, workspace.stills_fps).recordings
    with output_folder(out, "export", recordings, names=[ARCHIVE]) as staging:
        try:
            detector = workspace.detector_for(recordings, weights)
        except UserError as error:
            if weights is not None:
                raise
            detector = None
            cause = str(error).removesuffix(TRAIN_A_DETECTOR).rstrip(". ")
            say(f"No boxes are suggested: {cause}. Draw them in CVAT, or in `lapbench review {out}`.")
        _write_frames(recordings, detector, workspace, count, staging)
    return out / ARCHIVE
