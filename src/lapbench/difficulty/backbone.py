"""Frames to tokens, through any timm network."""

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from lapbench.core.errors import UserError, suggest
from lapbench.difficulty.settings import BackboneParams
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import load_pretrained

BATCH = 32


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, params: BackboneParams, *, pretrained: bool = True) -> None:
        super().__init__()
        if not timm.is_model(params.architecture):
            hint = suggest(params.architecture, timm.list_models(module="resnet")[:40])
            raise UserError(f"params.yaml: backbone.architecture: timm has no {params.architecture}; {hint}")
        self.network = timm.create_model(params.architecture, num_classes=0).to(memory_format=torch.channels_last)
        self.grid = params.grid
        if pretrained:
            load_pretrained(self.network, params.weights)
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(self.network.pretrained_cfg[name]))

    def forward(self, frames: Tensor) -> Tensor:
        """(..., size, size, 3) uint8 to (..., grid², channels)."""
        images = ((frames.flatten(0, -4) - self.mean) / self.std).permute(0, 3, 1, 2)
        try:
            (maps,) = self.network.forward_intermediates(images, indices=1, norm=True, intermediates_only=True)
        except AssertionError as error:
            raise UserError(f"params.yaml: frames.size does not suit the backbone ({error})") from None
        tokens = adaptive_avg_pool2d(maps.float(), self.grid).flatten(2).transpose(1, 2)
        return tokens.unflatten(0, frames.shape[:-3])


@torch.inference_mode()
def encode(backbone: Backbone, clip: np.ndarray, hardware: Hardware) -> np.ndarray:
    """A clip's tokens, (frames, grid², channels) float16."""
    backbone.eval().to(hardware.device)
    tokens = []
    for start in range(0, max(len(clip), 1), BATCH):
        frames = clip[start : start + BATCH]
        # Rounding depends on the batch's size, and how long the video goes on must not change a frame's tokens.
        batch = np.zeros((BATCH, *clip.shape[1:]), np.uint8)
        batch[: len(frames)] = frames
        with hardware.autocast():
            tokens.append(backbone(torch.from_numpy(batch).to(hardware.device))[: len(frames)].half().cpu().numpy())
    return np.concatenate(tokens)
