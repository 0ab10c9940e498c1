"""A pretrained vision transformer under a small neck and Ultralytics' detection head."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from lapbench.detection import yolo
from lapbench.detection.layout import Layout
from lapbench.nets.hardware import Hardware
from lapbench.nets.registry import look_up

NECK = 192


class TransformerDetector(nn.Module):
    mean: Tensor
    std: Tensor
    backbone: Any

    def __init__(self, backbone: str, tools: int) -> None:
        super().__init__()
        record = look_up(backbone)
        self.backbone = record.build()
        depth, patch = len(self.backbone.blocks), self.backbone.patch_embed.patch_size[0]
        self.layers = [depth * quarter // 4 - 1 for quarter in (2, 3, 4)]
        self.layout = Layout(multiple=2 * patch, yolo=False)
        self.fine = nn.Sequential(yolo.Conv(3 * self.backbone.embed_dim, NECK, 1), yolo.Bottleneck(NECK, NECK))
        self.coarse = nn.Sequential(yolo.Conv(NECK, NECK, 3, 2), yolo.Bottleneck(NECK, NECK))
        self.head = yolo.Detect(tools, ch=(NECK, NECK))
        self.head.stride = torch.tensor([patch, 2.0 * patch])
        self.head.bias_init()
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(getattr(record, name)))

    def levels(self, images: Tensor) -> list[Tensor]:
        """(batch, height, width, 3) uint8 RGB to the head's inputs."""
        x = ((images - self.mean) / self.std).permute(0, 3, 1, 2)
        for block in self.backbone.blocks:
            block.attn.fused_attn = not images.is_cpu  # On so few tokens, the CPU's fused kernel is the slower.
        maps = self.backbone.forward_intermediates(x, self.layers, norm=True, intermediates_only=True)
        fine = self.fine(torch.cat(maps, 1).contiguous(memory_format=torch.channels_last))
        return [fine, self.coarse(fine)]

    def forward(self, images: Tensor, hardware: Hardware) -> Any:
        with hardware.autocast():
            levels = self.levels(images.to(hardware.device))
        return self.head([level.float() for level in levels])  # bf16 cannot place a box to the pixel.

    def criterion(self) -> Any:
        gains = SimpleNamespace(box=5.0, cls=1.0, dfl=1.0)
        return yolo.DetectionLoss(SimpleNamespace(parameters=self.parameters, args=gains, model=[self.head]))
