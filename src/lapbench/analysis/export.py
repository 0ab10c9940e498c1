"""A spread of frames with a detector's boxes, for a person to correct in CVAT."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from lapbench.core.files import atomic, to_json
from lapbench.data.boxes import write_boxes
from lapbench.data.formats.coco import image_name, to_coco
from lapbench.detection.detector import Detector
from lapbench.detection.layout import LOWEST_SCORE
from lapbench.detection.settings import DetectParams
from lapbench.video.recordings import Recording

# A box this sure is less work to correct than to draw.
SUGGESTED_SCORE = 0.3


def export_frames(
    recordings: Mapping[str, Recording], detector: Detector, params: DetectParams, count: int, out: Path
) -> pd.DataFrame:
    """Writes `cvat.zip`, and the detector's full output on the same frames as `detections.csv`."""
    tables = []
    with atomic(out / "cvat.zip") as path, zipfile.ZipFile(path, "w") as archive:
        for case, recording in recordings.items():
            numbers = np.array([frame.index for frame in recording.every_frame()])
            frames = list(
                recording.frames_at(numbers[(2 * np.arange(count) + 1) * len(numbers) // (2 * count)].tolist())
            )
            tables.append(detector.detect(case, frames, conf=LOWEST_SCORE, iou=params.iou, imgsz=params.imgsz))
            for frame in frames:
                with archive.open(f"images/default/{image_name(case, frame.index)}", "w") as file:
                    Image.fromarray(frame.image).save(file, "JPEG", quality=95)
        found = pd.concat(tables, ignore_index=True)
        suggested = to_coco(found[found["score"] >= SUGGESTED_SCORE], detector.tools, found)
        archive.writestr("annotations/instances_default.json", to_json(suggested))
    write_boxes(out / "detections.csv", found)
    return found
