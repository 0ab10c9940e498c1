"""What stands between a frozen backbone's tokens and a model."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lapbench.core.errors import UserError

MOST_TOKENS = 30_000


class Reduction(nn.Module):
    """Standardises each channel and, with `components`, keeps only the leading principal ones.

    With some fifty training cases, the full tokens let the model tell patients apart and learn their grades by heart.
    """

    mean: Tensor
    scale: Tensor
    basis: Tensor | None

    def __init__(self, channels: int, components: int | None) -> None:
        super().__init__()
        if components and components > channels:
            raise UserError(f"params.yaml: components is more than the backbone's {channels} channels")
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("scale", torch.ones(channels))
        self.register_buffer("basis", torch.eye(channels, components) if components else None)

    def fit(self, clips: Sequence[np.ndarray]) -> None:
        stride = 1 + sum(clip[..., 0].size for clip in clips) // MOST_TOKENS
        tokens = torch.from_numpy(np.concatenate([clip[::stride] for clip in clips])).flatten(0, 1).float()
        variance, self.mean = torch.var_mean(tokens, dim=0)
        # The floor keeps channels that hardly ever fire from being blown up.
        self.scale = (variance + 0.1 * variance.mean() + 1e-12).rsqrt()
        if self.basis is not None:
            kept = self.basis.shape[1]
            variances, axes = torch.linalg.eigh(torch.cov((tokens * self.scale).T).double())
            self.basis = (axes[:, -kept:] * (variances[-kept:].mean() + 1e-12).rsqrt()).float()

    def forward(self, tokens: Tensor) -> Tensor:
        """(..., channels) to (..., components)."""
        tokens = (tokens.float() - self.mean) * self.scale
        return tokens if self.basis is None else tokens @ self.basis


def openings(clips: Sequence[np.ndarray], per_window: int) -> Tensor:
    """How each patient looks, (cases, places, channels): the mean tokens once the scope is in, in window 1."""
    return torch.from_numpy(np.stack([clip[per_window // 2 : per_window].mean(0, dtype=np.float32) for clip in clips]))
