"""From a frame to a network's input, and from the maps of Ultralytics' detection head back to boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lapbench.core.opencv import cv2, resize
from lapbench.core.params import Section

# Grey levels: that of the padding, as in Ultralytics, and the brightest of a black border.
PADDING = 114
BLACK = 24
# Average precision needs the whole precision-recall curve, not only the confident end.
LOWEST_SCORE = 0.001
# Training shifts the scores so that this one is the best threshold on the validation cases.
CONFIDENT = 0.25
MOST_BOXES = {"yolo": 300, "transformer": 100}
MOST_CANDIDATES = 3000

Size = tuple[int, ...]


@dataclass(frozen=True)
class Prediction:
    """What a detector sees in one frame."""

    boxes: np.ndarray
    """(n, 6): x1, y1, x2, y2 in the frame's pixels, score and tool number, in order of falling score."""
    mask_logits: np.ndarray | None = None
    """(rows, columns) over the whole frame, positive on an instrument. None for a detector with no masks."""

    def mask(self, size: Size) -> np.ndarray:
        """(height, width) bool, for a frame of this width and height."""
        return cv2.resize(self.mask_logits, size, interpolation=cv2.INTER_LINEAR) > 0


class Layout(Section):
    """How a network takes its input."""

    multiple: int
    """The input's sides are multiples of this."""
    yolo: bool
    """A YOLO's frame is padded, and each place names one tool, as in Ultralytics. The transformer's is stretched."""

    def _scaled(self, side: int, size: Size) -> tuple[int, int]:
        step = 1 if self.yolo else self.multiple
        width, height = (step * max(1, round(length * side / max(size) / step)) for length in size)
        return width, height

    def canvas(self, side: int, size: Size) -> tuple[int, int]:
        """The input's width and height for a frame: about `side` along its longer edge."""
        width, height = (length + -length % self.multiple for length in self._scaled(side, size))
        return width, height

    def prepare(self, image: np.ndarray, side: int) -> np.ndarray:
        """A (height, width, 3) uint8 frame as the input of the size that `canvas` gives."""
        size = image.shape[1::-1]
        scaled = (cv2.resize if self.yolo else resize)(image, self._scaled(side, size))
        x, y = np.subtract(self.canvas(side, size), scaled.shape[1::-1]).tolist()
        return cv2.copyMakeBorder(
            scaled, y // 2, y - y // 2, x // 2, x - x // 2, cv2.BORDER_CONSTANT, value=(PADDING,) * 3
        )

    def without_border(self, prepared: np.ndarray) -> tuple[np.ndarray, int]:
        """Less the cells on its left and right that are black throughout, and the number of columns gone on the left.

        Only whole cells go, so that a crop that changes from frame to frame does not move the network's grid.
        """
        inner = prepared[self.multiple // 2 : -self.multiple // 2 : 4]  # The padding is grey.
        lit = np.flatnonzero(inner.max(0).reshape(-1, 3 * self.multiple).max(1) > BLACK) * self.multiple
        if not len(lit) or np.ptp(lit) < prepared.shape[1] / 2:
            return prepared, 0
        return prepared[:, lit[0] : lit[-1] + self.multiple], int(lit[0])

    def _candidates(self, edges: np.ndarray, logits: np.ndarray, stride: float, conf: float) -> np.ndarray:
        """One level's rows of x1, y1, x2, y2, logit and tool. Only the places that score above `conf` are decoded."""
        with np.errstate(divide="ignore"):
            y, x, tool = np.unravel_index(np.flatnonzero(logits > np.log(conf) - np.log1p(-conf)), logits.shape)
        if self.yolo:
            y, x, tool = np.stack([y, x, tool])[:, logits[y, x].argmax(-1) == tool]
        bins = edges[y, x].reshape(len(x), 4, edges.shape[-1] // 4)
        chances = np.exp(bins - bins.max(-1, keepdims=True))
        reach = chances @ np.arange(bins.shape[-1]) / chances.sum(-1) * [-1, -1, 1, 1]
        return np.column_stack([(np.stack([x, y, x, y], 1) + 0.5 + reach) * stride, logits[y, x, tool], tool])

    def prediction(
        self, maps: Sequence[np.ndarray], side: int, size: Size, conf: float, iou: float, left: int = 0
    ) -> Prediction:
        """From the maps that `boxes` takes, which the mask's logits may follow."""
        if len(maps) % 2:
            return Prediction(self.boxes(maps[:-1], side, size, conf, iou, left), maps[-1])
        return Prediction(self.boxes(maps, side, size, conf, iou, left))

    def boxes(
        self, maps: Sequence[np.ndarray], side: int, size: Size, conf: float, iou: float, left: int = 0
    ) -> np.ndarray:
        """Rows of x1, y1, x2, y2, score and tool, in order of falling score.

        `maps` are each level's (height, width, 4 × bins) logits of the edges, then (height, width, tools) of the tools.
        """
        canvas = np.array(self.canvas(side, size))
        scaled = np.array(self._scaled(side, size))
        levels = zip(maps[::2], maps[1::2], strict=True)
        rows = np.concatenate([self._candidates(*level, canvas[1] / len(level[0]), conf) for level in levels])
        rows = rows[np.argsort(-rows[:, 4], kind="stable")[:MOST_CANDIDATES]]
        rows[:, [0, 2]] += left
        rows[:, 4] = 1 / (1 + np.exp(-rows[:, 4]))
        sides = np.column_stack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
        kept = cv2.dnn.NMSBoxesBatched(sides.tolist(), rows[:, 4].tolist(), rows[:, 5].astype(int).tolist(), 0, iou)
        rows = rows[np.array(kept, int)[: MOST_BOXES["yolo" if self.yolo else "transformer"]]]
        padding = np.tile((canvas - scaled) // 2, 2)
        rows[:, :4] = ((rows[:, :4] - padding) / np.tile(scaled, 2)).clip(0, 1) * np.tile(size, 2)
        return rows
