"""Runs any Ultralytics detector on frames that we decode, and gives a box table."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.opencv import cv2
from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, FRAME, tool_name, with_empty_frames
from lapbench.detection import yolo
from lapbench.nets.hardware import Hardware
from lapbench.video.frames import Frame

BATCH = 8


class Detector:
    def __init__(self, path: Path, hardware: Hardware) -> None:
        if not path.exists():  # Ultralytics would look for the name on the internet.
            raise UserError(f"{path}: no such weights file")
        try:
            self._model = yolo.load(path)
            self.tools = np.array([tool_name(name) for _, name in sorted(self._model.names.items())], dtype=object)
        except Exception as error:  # Unpickling a file that is something else can raise anything.
            raise UserError(f"{path}: is not an Ultralytics detector ({type(error).__name__})") from None
        if self._model.task not in ("detect", "segment", "pose"):
            raise UserError(f"{path}: is a model for the task '{self._model.task}', which gives no upright boxes")
        self._device = hardware.device
        self.synthetic = bool((self._model.ckpt or {}).get("lapbench", {}).get("synthetic"))

    def detect(self, case: str, frames: Iterable[Frame], *, conf: float, iou: float, imgsz: int | None) -> pd.DataFrame:
        """With no `imgsz`, the size that the detector was trained at."""
        settings = {"conf": conf, "iou": iou, "device": self._device} | ({"imgsz": imgsz} if imgsz else {})
        seen, found = [], [np.empty((0, 7))]
        stream = progress(frames, f"Detecting in {case}")
        while batch := list(islice(stream, BATCH)):
            images = [cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR) for frame in batch]
            for frame, result in zip(batch, self._model.predict(images, verbose=False, **settings), strict=True):
                seen.append((case, frame.index, frame.time_s, *frame.image.shape[1::-1]))
                found.append(np.insert(result.boxes.data.cpu().numpy().astype(float), 0, frame.index, axis=1))
        boxes = pd.DataFrame(np.concatenate(found), columns=["frame", *BOX, "score", "tool"]).astype({"frame": int})
        boxes = boxes.assign(case=case, tool=self.tools[boxes["tool"].astype(int)])
        return with_empty_frames(boxes, pd.DataFrame(seen, columns=FRAME))
