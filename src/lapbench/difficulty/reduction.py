"""What stands between the tokens and a model: standardising, and principal components."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lapbench.core.errors import UserError

# The components are found on a sample of about this many tokens.
MOST_TOKENS = 30_000


def channel_scales(centred: Tensor, signals: int) -> Tensor:
    """(channels,) factors that standardise (rows, channels), of which the last `signals` are activity.

    A floor under each variance keeps a channel that hardly ever fires from being blown up. The backbone's channels
    share one floor. Signals have units of their own, so each takes its floor from its own range.
    """
    variance = centred.square().mean(0)
    floor = (0.1 * (centred.amax(0) - centred.amin(0))).square()
    frame_channels = len(variance) - signals
    floor[:frame_channels] = 0.1 * variance[:frame_channels].mean()
    # What never varied in training says nothing, whatever it does later.
    return torch.where(variance + floor > 1e-12, (variance + floor).rsqrt(), 0)


def principal_axes(rows: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` largest variances of (rows, channels), smallest first, and their axes, (channels, count)."""
    variances, axes = torch.linalg.eigh(torch.atleast_2d(torch.cov(rows.T)).double())
    return variances[-count:], axes[:, -count:]


class Reduction(nn.Module):
    """Standardises each channel and, with `components`, keeps only the backbone's leading principal ones.

    With some fifty training cases, the full tokens let the model tell patients apart and learn their grades by heart.
    The signals of activity, which follow the backbone's channels, are all kept. An unknown one is set to its mean.
    """

    mean: Tensor
    scale: Tensor
    basis: Tensor | None

    def __init__(self, frame_channels: int, components: int | None, signals: int) -> None:
        super().__init__()
        kept = components if frame_channels else None
        if kept and kept > frame_channels:
            raise UserError(f"params.yaml: components is more than the backbone's {frame_channels} channels")
        self.frame_channels = frame_channels
        self.signals = signals
        self.width = (kept or frame_channels) + signals
        self.register_buffer("mean", torch.zeros(frame_channels + signals))
        self.register_buffer("scale", torch.ones(frame_channels + signals))
        self.register_buffer("basis", torch.eye(frame_channels, kept) if kept else None)

    def fit(self, clips: Sequence[np.ndarray]) -> None:
        """Sets the means, scales and components from the training cases' (frames, places, channels) tokens."""
        stride = 1 + sum(clip[..., 0].size for clip in clips) // MOST_TOKENS
        tokens = torch.from_numpy(np.concatenate([clip[::stride] for clip in clips])).flatten(0, 1).float()
        self.mean = tokens.nanmean(0).nan_to_num()
        centred = (tokens - self.mean).nan_to_num_()
        self.scale = channel_scales(centred, self.signals)
        if self.basis is not None:
            variances, axes = principal_axes((centred * self.scale)[:, : self.frame_channels], self.basis.shape[1])
            self.basis = (axes * (variances.mean() + 1e-12).rsqrt()).float()

    def forward(self, tokens: Tensor) -> Tensor:
        """(..., channels) to (..., width)."""
        standard = (tokens.float() - self.mean) * self.scale
        frames, signals = standard.split([self.frame_channels, self.signals], -1)
        if self.basis is not None:
            frames = frames @ self.basis
        return torch.cat([frames, signals.nan_to_num()], -1)

    def looks(self, clips: Sequence[np.ndarray], per_window: int) -> Tensor:
        """How each patient looks, (cases, places, width): the mean reduced tokens of window 1's second half.

        Activity is no part of a patient's looks, so the signals are 0.
        """
        means = np.stack([clip[per_window // 2 : per_window].mean(0, dtype=np.float32) for clip in clips])
        means[..., self.frame_channels :] = np.nan
        return self(torch.from_numpy(means))
