"""A pretrained vision transformer under a small neck with Ultralytics' detection head, and under a mask head."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from lapbench.detection import yolo
from lapbench.detection.layout import Layout
from lapbench.detection.mask_head import MaskHead
from lapbench.nets.registry import look_up

NECK_CHANNELS = 192


@dataclass(frozen=True)
class Features:
    """What the backbone makes of a batch."""

    pixels: Tensor
    """(batch, 3, height, width), standardised."""
    layers: list[Tensor]
    """(batch, channels, rows, columns) after each quarter of the backbone's depth."""

    def of(self, rows: Tensor) -> "Features":
        """The pictures that the (batch,) booleans pick."""
        return Features(self.pixels[rows], [layer[rows] for layer in self.layers])


def _joined(layers: list[Tensor]) -> Tensor:
    joined = torch.cat(layers, 1)
    return joined if joined.is_mps else joined.contiguous(memory_format=torch.channels_last)


class TransformerDetector(nn.Module):
    """Finds boxes of `tools` kinds and, with `masks`, the pixels of all instruments."""

    mean: Tensor
    std: Tensor
    backbone: Any

    def __init__(self, backbone: str, tools: int, masks: bool = False) -> None:
        super().__init__()
        record = look_up(backbone)
        self.backbone = record.build()
        patch = self.backbone.patch_embed.patch_size[0]
        width = self.backbone.embed_dim
        self.layers = [len(self.backbone.blocks) * quarter // 4 - 1 for quarter in (1, 2, 3, 4)]
        self.layout = Layout(multiple=2 * patch, yolo=False)
        self.fine = nn.Sequential(yolo.Conv(3 * width, NECK_CHANNELS, 1), yolo.Bottleneck(NECK_CHANNELS, NECK_CHANNELS))
        self.coarse = nn.Sequential(
            yolo.Conv(NECK_CHANNELS, NECK_CHANNELS, 3, 2), yolo.Bottleneck(NECK_CHANNELS, NECK_CHANNELS)
        )
        self.head = yolo.Detect(tools, ch=(NECK_CHANNELS, NECK_CHANNELS))
        self.head.stride = torch.tensor([patch, 2.0 * patch])
        self.head.bias_init()
        self.mask_head = MaskHead(4 * width, patch) if masks else None
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(getattr(record, name)))

    def features(self, images: Tensor) -> Features:
        """Takes (batch, height, width, 3) uint8 RGB."""
        pixels = ((images - self.mean) / self.std).permute(0, 3, 1, 2)
        for block in self.backbone.blocks:
            block.attn.fused_attn = not images.is_cpu  # On so few tokens, the CPU's fused kernel is the slower.
        layers = self.backbone.forward_intermediates(pixels, self.layers, norm=True, intermediates_only=True)
        return Features(pixels, layers)

    def levels(self, features: Features) -> list[Tensor]:
        """The detection head's inputs, (batch, channels, rows, columns) at one and at two patches to a cell."""
        fine = self.fine(_joined(features.layers[1:]))
        return [fine, self.coarse(fine)]

    def mask_logits(self, features: Features) -> Tensor:
        """(batch, height / 2, width / 2), positive on an instrument."""
        assert self.mask_head is not None
        return self.mask_head(_joined(features.layers), features.pixels)
