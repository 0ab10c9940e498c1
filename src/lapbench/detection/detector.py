"""Runs our detectors, or any of Ultralytics', on frames that we decode, and gives a box table."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.opencv import cv2
from lapbench.core.params import Params
from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, FRAME, tool_name, with_empty_frames
from lapbench.detection import yolo
from lapbench.detection.card import DetectorCard
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import read_checkpoint
from lapbench.video.frames import Frame

BATCH = 8
# Average precision needs the whole precision-recall curve, not only the confident end.
LOWEST_SCORE = 0.001


@dataclass(frozen=True)
class Detector:
    tools: Sequence[str]
    card: DetectorCard | None
    boxes: Callable[[Sequence[np.ndarray], int | None, float, float], list[np.ndarray]]
    """RGB images, input size, least score and NMS overlap to each image's rows of x1, y1, x2, y2, score and tool."""

    @property
    def synthetic(self) -> bool:
        return bool(self.card and self.card.synthetic)

    @classmethod
    def load(cls, path: Path, hardware: Hardware) -> "Detector":
        if not path.exists():  # Ultralytics would look for the name on the internet.
            raise UserError(f"{path}: no such weights file")
        saved = {}
        with suppress(UserError, IsADirectoryError):  # Ultralytics' files hold more than tensors.
            saved = read_checkpoint(path)
        if not (isinstance(saved, dict) and {"lapbench", "state"} <= set(saved)):
            return cls._load_yolo(path, hardware)
        card = Params(path, saved).read("lapbench", DetectorCard)
        from lapbench.detection.dino import TransformerDetector

        model = TransformerDetector(str(card.backbone), len(card.tools)).to(hardware.device)
        model.load_state_dict(saved["state"])
        return cls(
            card.tools,
            card,
            lambda images, side, conf, iou: model.boxes(images, side or card.imgsz, conf, iou, hardware),
        )

    @classmethod
    def _load_yolo(cls, path: Path, hardware: Hardware) -> "Detector":
        try:
            model = yolo.load(path)
            tools = [tool_name(name) for _, name in sorted(model.names.items())]
        except Exception as error:  # Unpickling a file that is something else can raise anything.
            raise UserError(f"{path}: is not a detector of lapbench or Ultralytics ({type(error).__name__})") from None
        if model.task not in ("detect", "segment", "pose"):
            raise UserError(f"{path}: is a model for the task '{model.task}', which gives no upright boxes")

        def boxes(images: Sequence[np.ndarray], side: int | None, conf: float, iou: float) -> list[np.ndarray]:
            settings = {"conf": conf, "iou": iou, "device": hardware.device} | ({"imgsz": side} if side else {})
            results = model.predict(
                [cv2.cvtColor(image, cv2.COLOR_RGB2BGR) for image in images], verbose=False, **settings
            )
            return [result.boxes.data.cpu().numpy() for result in results]

        saved = model.ckpt or {}
        return cls(tools, Params(path, saved).read("lapbench", DetectorCard) if "lapbench" in saved else None, boxes)

    def detect(self, case: str, frames: Iterable[Frame], *, conf: float, iou: float, imgsz: int | None) -> pd.DataFrame:
        """With no `imgsz`, the size that the detector was trained at."""
        seen, found = [], [np.empty((0, 7))]
        stream = progress(frames, f"Detecting in {case}")
        while batch := list(islice(stream, BATCH)):
            for frame, rows in zip(batch, self.boxes([frame.image for frame in batch], imgsz, conf, iou), strict=True):
                seen.append((case, frame.index, frame.time_s, *frame.image.shape[1::-1]))
                found.append(np.insert(rows.astype(float), 0, frame.index, axis=1))
        boxes = pd.DataFrame(np.concatenate(found), columns=["frame", *BOX, "score", "tool"]).astype({"frame": int})
        boxes = boxes.assign(case=case, tool=np.array(self.tools, object)[boxes["tool"].astype(int)])
        return with_empty_frames(boxes, pd.DataFrame(seen, columns=FRAME))
