"""A pretrained vision transformer under a small neck and Ultralytics' detection head."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import batched_nms, box_convert

from lapbench.core.opencv import cv2
from lapbench.detection import yolo
from lapbench.nets.hardware import Hardware
from lapbench.nets.registry import look_up

NECK = 192
MOST_BOXES = 100


class TransformerDetector(nn.Module):
    mean: Tensor
    std: Tensor
    backbone: Any

    def __init__(self, backbone: str, tools: int) -> None:
        super().__init__()
        record = look_up(backbone)
        self.backbone = record.build()
        depth, patch = len(self.backbone.blocks), self.backbone.patch_embed.patch_size[0]
        self.layers, self.multiple = [depth * quarter // 4 - 1 for quarter in (2, 3, 4)], 2 * patch
        self.fine = nn.Sequential(yolo.Conv(3 * self.backbone.embed_dim, NECK, 1), yolo.Bottleneck(NECK, NECK))
        self.coarse = nn.Sequential(yolo.Conv(NECK, NECK, 3, 2), yolo.Bottleneck(NECK, NECK))
        self.head = yolo.Detect(tools, ch=(NECK, NECK))
        self.head.stride = torch.tensor([patch, 2.0 * patch])
        self.head.bias_init()
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(getattr(record, name)))

    def canvas(self, side: int, width: int, height: int) -> tuple[int, int]:
        """The input's width and height for a frame: about `side` along its longer edge, in whole cells."""
        cells = np.round(np.array([width, height]) * side / max(width, height) / self.multiple).clip(1)
        return int(cells[0] * self.multiple), int(cells[1] * self.multiple)

    def forward(self, images: Tensor, hardware: Hardware) -> Any:
        """(batch, height, width, 3) uint8 RGB to the head's output."""
        x = ((images.to(hardware.device) - self.mean) / self.std).permute(0, 3, 1, 2)
        for block in self.backbone.blocks:
            block.attn.fused_attn = hardware.device != "cpu"  # On so few tokens, the CPU's fused kernel is the slower.
        with hardware.autocast():
            maps = self.backbone.forward_intermediates(x, self.layers, norm=True, intermediates_only=True)
            fine = self.fine(torch.cat(maps, 1).contiguous(memory_format=torch.channels_last))
            levels = [fine, self.coarse(fine)]
        return self.head([level.float() for level in levels])  # bf16 cannot place a box to the pixel.

    def criterion(self) -> Any:
        gains = SimpleNamespace(box=5.0, cls=1.0, dfl=1.0)
        return yolo.DetectionLoss(SimpleNamespace(parameters=self.parameters, args=gains, model=[self.head]))

    @torch.inference_mode()
    def boxes(
        self, images: Sequence[np.ndarray], side: int, conf: float, iou: float, hardware: Hardware
    ) -> list[np.ndarray]:
        """For each RGB image, rows of x1, y1, x2, y2, score and tool number."""
        sizes = [image.shape[1::-1] for image in images]
        canvas = self.canvas(side, *sizes[0])
        batch = np.stack([cv2.resize(image, canvas, interpolation=cv2.INTER_AREA) for image in images])
        results = []
        for output, size in zip(self.eval()(torch.from_numpy(batch), hardware)[0].cpu(), sizes, strict=True):
            tool, place = torch.where(output[4:] > conf)
            corners, scores = box_convert(output[:4, place].T, "cxcywh", "xyxy"), output[4 + tool, place]
            kept = batched_nms(corners, scores, tool, iou)[:MOST_BOXES]
            pixels = (corners[kept].numpy() / np.tile(canvas, 2)).clip(0, 1) * np.tile(size, 2)
            results.append(np.column_stack([pixels, scores[kept], tool[kept]]))
        return results
