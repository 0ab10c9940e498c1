"""Draws the transformer's training batches from sources that label different things."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_convert

from lapbench.detection.augment import augment
from lapbench.detection.examples import Example, with_boxes
from lapbench.detection.settings import TransformerDetectorParams


@dataclass(frozen=True)
class Batch:
    """Augmented pictures, each with whichever labels its source has."""

    images: Tensor
    """(batch, height, width, 3) uint8."""
    has_boxes: Tensor
    """(batch,) bool."""
    sources: list[str]
    """Of the pictures that have boxes."""
    boxes: dict[str, Tensor]
    """Of those pictures, as Ultralytics' loss takes them."""
    has_mask: Tensor
    """(batch,) bool."""
    masks: Tensor
    """(pictures with a mask, height, width) uint8."""


def _chances(examples: Sequence[Example]) -> np.ndarray:
    """Frames with a rare tool, and frames of an operation that has few, are drawn more often, each by a square root."""
    boxes_by_tool = np.bincount(np.concatenate([example.tools for example in examples]), minlength=1)
    frames_by_case = Counter(example.case for example in examples)
    commonest = max(boxes_by_tool.max(), 1)
    weights = np.array(
        [boxes_by_tool[example.tools].min(initial=commonest) * frames_by_case[example.case] for example in examples]
    )
    return weights**-0.5 / (weights**-0.5).sum()


class Sampler:
    """Fills `mask_share` of each batch from the frames with masks, and the rest from those with boxes."""

    def __init__(self, examples: Sequence[Example], canvas: tuple[int, int], params: TransformerDetectorParams) -> None:
        self._canvas = canvas
        self._params = params
        self._boxed = list(with_boxes(examples))
        self._masked = [example for example in examples if example.png is not None]
        self._box_chances = _chances(self._boxed)
        self._mask_count = min(int(np.ceil(params.mask_share * params.batch)), params.batch - 1) if self._masked else 0

    def draw(self, rng: np.random.Generator) -> Batch:
        """One batch."""
        box_count = self._params.batch - self._mask_count
        drawn = [self._boxed[at] for at in rng.choice(len(self._boxed), box_count, p=self._box_chances)]
        drawn += [self._masked[at] for at in rng.choice(len(self._masked), self._mask_count)]
        changed = [
            augment(example.image, example.boxes, example.mask, self._canvas, self._params.augment, rng)
            for example in drawn
        ]
        boxed = [(example, picture) for example, picture in zip(drawn, changed, strict=True) if example.has_boxes]
        rows = [
            np.column_stack([np.full(len(example.tools), at), example.tools, picture.boxes])[picture.in_view]
            for at, (example, picture) in enumerate(boxed)
        ]
        truth = torch.tensor(np.concatenate(rows), dtype=torch.float32)
        corners = truth[:, 2:] / torch.tensor(self._canvas * 2)
        has_mask = torch.tensor([example.png is not None for example in drawn])
        return Batch(
            images=torch.from_numpy(np.stack([picture.image for picture in changed])),
            has_boxes=torch.tensor([example.has_boxes for example in drawn]),
            sources=[example.source for example, _ in boxed],
            boxes={"batch_idx": truth[:, 0], "cls": truth[:, 1], "bboxes": box_convert(corners, "xyxy", "cxcywh")},
            has_mask=has_mask,
            masks=torch.from_numpy(np.stack([picture.mask for picture in changed]))[has_mask],
        )
