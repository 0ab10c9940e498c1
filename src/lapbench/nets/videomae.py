"""VideoMAE's ViT-S encoder (Tong et al., NeurIPS 2022), for clips of any length."""

from functools import partial

import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn.functional import interpolate

# Its authors train with 6 heads. The configuration beside the weights on the hub says 16, and is not read.
WIDTH, DEPTH, HEADS = 384, 12, 6
TUBELET = (2, 16, 16)
TRAINED_GRID = (8, 14, 14)


class VideoMAE(nn.Module):
    positions: Tensor

    def __init__(self) -> None:
        super().__init__()
        norm = partial(nn.LayerNorm, eps=1e-6)
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv3d(3, WIDTH, TUBELET, TUBELET)})
        self.blocks = nn.Sequential(*(Block(WIDTH, HEADS, qkv_bias=True, norm_layer=norm) for _ in range(DEPTH)))
        self.fc_norm = norm(WIDTH)
        rates = 10_000 ** -torch.linspace(0, 1 - 2 / WIDTH, WIDTH // 2, dtype=torch.float64)
        angles = torch.outer(rates, torch.arange(torch.Size(TRAINED_GRID).numel()))
        table = torch.stack([angles.sin(), angles.cos()], 1).view(1, WIDTH, *TRAINED_GRID)
        self.register_buffer("positions", table.float(), persistent=False)

    def forward(self, clips: Tensor) -> Tensor:
        """(batch, t, 3, height, width) to maps (batch, t, channels, rows, columns). Frames share theirs in pairs."""
        count = clips.shape[1]
        paired = torch.cat([clips, clips[:, -1:]], 1) if count % 2 else clips
        x = self.patch_embed["proj"](paired.transpose(1, 2))
        x = x + interpolate(self.positions, x.shape[2:], mode="trilinear")
        tokens = self.fc_norm(self.blocks(x.flatten(2).transpose(1, 2)))
        return tokens.unflatten(1, x.shape[2:]).movedim(-1, 2).repeat_interleave(2, 1)[:, :count]
