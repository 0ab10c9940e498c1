"""Says which pixels are instrument, from a vision transformer's patches and the picture's own edges."""

import torch
from torch import Tensor, nn

from lapbench.detection import yolo

# One logit covers this many input pixels each way.
STRIDE = 2
PATCH_CHANNELS = 96
PIXEL_CHANNELS = 8


class MaskHead(nn.Module):
    """The patches say what a region is. They are too coarse for its outline, which a small stem finds in the pixels."""

    def __init__(self, channels: int, patch: int) -> None:
        super().__init__()
        factor = patch // STRIDE
        self.patches = nn.Sequential(
            yolo.Conv(channels, PATCH_CHANNELS, 1),
            yolo.Bottleneck(PATCH_CHANNELS, PATCH_CHANNELS),
            nn.Conv2d(PATCH_CHANNELS, PIXEL_CHANNELS * factor**2, 3, padding=1, groups=PIXEL_CHANNELS),
            nn.PixelShuffle(factor),
        )
        self.pixels = nn.Conv2d(3, PIXEL_CHANNELS, 2 * STRIDE, STRIDE, padding=STRIDE // 2)
        self.fuse = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(2 * PIXEL_CHANNELS, 2 * PIXEL_CHANNELS, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(2 * PIXEL_CHANNELS, 1, 3, padding=1),
        )

    def forward(self, patches: Tensor, pixels: Tensor) -> Tensor:
        """(batch, channels, rows, columns) and (batch, 3, height, width) to (batch, height / 2, width / 2) logits."""
        coarse = self.patches(patches)
        detail = self.fuse(torch.cat([coarse, self.pixels(pixels)], 1))
        return coarse[:, 0] + detail[:, 0]
