"""Labelled frames, shrunk and compressed so that thousands fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lapbench.core.opencv import cv2, resize
from lapbench.data.boxes import BOX, present

INSTRUMENT = 1


@dataclass(frozen=True)
class Example:
    """One frame with its boxes, its mask or both."""

    case: str
    source: str
    jpeg: np.ndarray
    size: tuple[int, int]
    """Width and height."""
    has_boxes: bool
    """False where nobody drew boxes, so that their absence says nothing."""
    boxes: np.ndarray
    """(n, 4), cut to the picture."""
    tools: np.ndarray
    """(n,) positions in the study's list of tools."""
    png: np.ndarray | None

    @property
    def image(self) -> np.ndarray:
        """(height, width, 3) uint8 RGB."""
        return cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR_RGB)

    @property
    def mask(self) -> np.ndarray | None:
        """(height, width) uint8: `INSTRUMENT`, 0, or 255 where nobody has labelled."""
        return None if self.png is None else cv2.imdecode(self.png, cv2.IMREAD_GRAYSCALE)


def encode_mask(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A (height, width) uint8 mask as a PNG of this width and height."""
    return cv2.imencode(".png", cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT))[1]


@dataclass(frozen=True)
class SourceFrame:
    """A frame as its source has it."""

    case: str
    source: str
    index: int
    image: np.ndarray
    aspect: float | None
    """The true width over the true height, where the picture was squeezed."""
    rows: pd.DataFrame | None
    """Its rows of the box table; None where its source has no boxes for it."""
    mask: np.ndarray | None

    def true_size(self, side: int) -> tuple[int, int]:
        """Width and height with square pixels, at most `side` long."""
        height, width, _ = self.image.shape
        true_width = height * self.aspect if self.aspect else width
        scale = min(1, side / max(true_width, height))
        return round(true_width * scale), round(height * scale)

    def example(self, tools: Sequence[str], side: int) -> Example:
        """Shrunk to at most `side` pixels."""
        size = self.true_size(side)
        rows = pd.DataFrame(columns=[*BOX, "tool"]) if self.rows is None else present(self.rows)
        scale = np.divide(size, self.image.shape[1::-1])
        boxes = (rows[BOX].to_numpy(float) * np.tile(scale, 2)).clip(0, np.tile(size, 2))
        has_area = (boxes[:, 2:] > boxes[:, :2]).all(1)
        return Example(
            case=self.case,
            source=self.source,
            jpeg=cv2.imencode(".jpg", resize(self.image, size)[..., ::-1])[1],
            size=size,
            has_boxes=self.rows is not None,
            boxes=boxes[has_area],
            tools=np.array([tools.index(tool) for tool in rows["tool"]], int)[has_area],
            png=None if self.mask is None else encode_mask(self.mask, size),
        )


def with_boxes(examples: Sequence[Example]) -> Iterator[Example]:
    """Those whose boxes were labelled."""
    return (example for example in examples if example.has_boxes)
