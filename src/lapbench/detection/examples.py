"""Labelled frames, shrunk and compressed so that thousands fit in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.core.opencv import cv2
from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, present
from lapbench.video.recordings import Recording


@dataclass(frozen=True)
class Example:
    jpeg: np.ndarray
    size: tuple[int, int]
    boxes: np.ndarray
    """(n, 4), cut to the picture."""
    tools: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, rows: pd.DataFrame, tools: Sequence[str], side: int) -> "Example":
        scale, rows = min(1, side / max(image.shape)), present(rows)
        image = cv2.resize(image[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        size = image.shape[1], image.shape[0]
        boxes = (rows[BOX].to_numpy(float) * scale).clip(0, np.tile(size, 2))
        kept, numbers = (
            (boxes[:, 2:] > boxes[:, :2]).all(1),
            np.array([tools.index(tool) for tool in rows["tool"]], int),
        )
        return cls(cv2.imencode(".jpg", image)[1], size, boxes[kept], numbers[kept])

    @property
    def image(self) -> np.ndarray:
        return cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR_RGB)


def examples(
    boxes: pd.DataFrame, recordings: Mapping[str, Recording], tools: Sequence[str], side: int
) -> list[Example]:
    made = []
    for case, rows in progress(boxes.groupby("case"), "Reading labelled frames"):
        by_frame = rows.groupby("frame")
        frames = recordings[case].frames_at(by_frame.groups)
        made += [Example.of(frame.image, by_frame.get_group(frame.index), tools, side) for frame in frames]
    return made
