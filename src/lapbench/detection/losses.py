"""The transformer's loss. Each term counts only on the pictures whose source has that label."""

from collections.abc import Sequence
from types import SimpleNamespace

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits

from lapbench.data.masks import UNLABELLED
from lapbench.detection import yolo
from lapbench.detection.batches import Batch
from lapbench.detection.dino import NECK_CHANNELS, TransformerDetector
from lapbench.detection.examples import INSTRUMENT
from lapbench.detection.mask_head import STRIDE
from lapbench.detection.settings import LossGains
from lapbench.nets.hardware import Hardware


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy plus one minus the pooled Dice, of (batch, height / 2, width / 2) logits against uint8 masks."""
    truth = avg_pool2d((masks == INSTRUMENT).float(), STRIDE)
    labelled = avg_pool2d((masks != UNLABELLED).float(), STRIDE)
    chances = logits.sigmoid() * labelled
    dice = (2 * (chances * truth).sum() + 1) / (chances.sum() + truth.sum() + 1)
    return binary_cross_entropy_with_logits(logits, truth, labelled) + 1 - dice


class MixedLoss(nn.Module):
    """Sources draw their boxes differently, some tight and some loose.

    The detector learns the habit of the first of `sources`. Each other one gets a learned offset to the input of the
    box branch, which takes up the difference and is thrown away after training.
    """

    def __init__(self, model: TransformerDetector, sources: Sequence[str], gains: LossGains) -> None:
        super().__init__()
        self._sources = list(sources)
        self._mask_gain = gains.mask
        self._box_loss = yolo.DetectionLoss(
            SimpleNamespace(parameters=model.parameters, args=gains, model=[model.head])
        )
        self.offsets = nn.Embedding(len(sources), NECK_CHANNELS, padding_idx=0)
        nn.init.zeros_(self.offsets.weight)

    def forward(self, model: TransformerDetector, batch: Batch, hardware: Hardware) -> Tensor:
        """The batch's mean loss."""
        with hardware.autocast():
            features = model.features(batch.images.to(hardware.device))
            levels = model.levels(features.of(batch.has_boxes))
            logits = model.mask_logits(features.of(batch.has_mask)) if len(batch.masks) else None
        levels = [level.float() for level in levels]  # bf16 cannot place a box to the pixel.
        sources = torch.tensor([self._sources.index(source) for source in batch.sources], device=hardware.device)
        offsets = self.offsets(sources)[..., None, None]
        edges = [branch(level + offsets).flatten(2) for branch, level in zip(model.head.cv2, levels, strict=True)]
        scores = [branch(level).flatten(2) for branch, level in zip(model.head.cv3, levels, strict=True)]
        predictions = {"boxes": torch.cat(edges, 2), "scores": torch.cat(scores, 2), "feats": levels}
        loss = self._box_loss(predictions, batch.boxes)[0].sum() / len(batch.sources)
        if logits is None:
            return loss
        return loss + self._mask_gain * mask_loss(logits.float(), batch.masks.to(hardware.device))
