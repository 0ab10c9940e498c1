"""Writes the detector's masks as pictures."""

from pathlib import Path

import numpy as np

from lapbench.core.errors import UserError
from lapbench.core.opencv import cv2
from lapbench.detection.layout import Prediction
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording


def write_mask(folder: Path, case: str, recording: Recording, frame: Frame, prediction: Prediction) -> None:
    """A PNG of the frame's size, 255 on an instrument and 0 elsewhere. Named as the still is, or `CASE_FRAME.png`.

    A still whose name does not hold its case, such as `v02/000400.jpg`, is put in a folder named after the case.
    """
    name = Path(f"{case}_{frame.index:06d}")
    if recording.stills:
        stem = recording.stills[frame.index].stem
        name = Path(case, stem) if stem.lower().lstrip("framegi_-").isdigit() else Path(stem)
    path = folder / f"{name}.png"
    if path.exists() or not path.resolve().is_relative_to(folder.resolve()):
        raise UserError(f"{recording.path}: the mask of case {case} cannot be named {name}.png")
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(".png", 255 * prediction.mask(frame.size).astype(np.uint8))[1].tobytes())
