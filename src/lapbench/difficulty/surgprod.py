"""SurgPrOD (Sharma et al.): a transformer on each snapshot, attention across the local ones, one shared head."""

import math

import torch
from torch import Tensor, nn

from lapbench.core.errors import UserError
from lapbench.difficulty import ordinal
from lapbench.difficulty.settings import Snapshots, TransformerParams


def _blocks(count: int, width: int, params: TransformerParams) -> nn.Sequential:
    return nn.Sequential(
        *(
            nn.TransformerEncoderLayer(width, params.heads, width, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in range(count)
        )
    )


class SurgPrOD(nn.Module):
    """With `ordinal_head`, each snapshot gives one severity in place of a logit for each grade."""

    def __init__(
        self,
        snapshots: Snapshots,
        params: TransformerParams,
        places: int,
        channels: int,
        grades: int,
        ordinal_head: bool,
    ) -> None:
        super().__init__()
        self.params = params
        inner = params.width if params.bottleneck == "before" else channels
        if inner % params.heads:
            raise UserError(f"params.yaml: transformer.heads must divide the tokens' {channels} channels")
        self.bottleneck = nn.Linear(channels, params.width)
        self.time_position = nn.Parameter(0.02 * torch.randn(snapshots.t, 1, inner))
        self.space_position = nn.Parameter(0.02 * torch.randn(places, inner))
        self.window = nn.Linear(1, inner)
        towers = 1 if params.shared else 1 + snapshots.k
        self.towers = nn.ModuleList(_blocks(params.layers, inner, params) for _ in range(towers))
        self.sca = _blocks(snapshots.sca_blocks if snapshots.k else 0, params.width, params)
        # Attention is blind to order, so SCA is told which local snapshot each token is from.
        self.snapshot_position = nn.Parameter(0.02 * torch.randn(snapshots.k, 1, params.width))
        self.norm = nn.LayerNorm(params.width)
        self.dropout = nn.Dropout(params.dropout)
        self.head = nn.Linear(params.width, 1 if ordinal_head else grades)
        self.cuts = nn.Parameter(ordinal.initial_cuts(grades)) if ordinal_head else None

    def snapshot_logits(self, tokens: Tensor, progress: Tensor) -> Tensor:
        """Tokens (batch, 1 + k, t, places, channels) and w/w_max (batch,) to (batch, 1 + k, grades)."""
        x = self.bottleneck(tokens) if self.params.bottleneck == "before" else tokens
        x = x + self.time_position + self.space_position + self.window(progress.view(-1, 1, 1, 1, 1))
        x = self.dropout(x.flatten(2, 3))
        if self.params.shared:
            x = self.towers[0](x.flatten(0, 1)).view(x.shape)
        else:
            x = torch.stack([tower(snapshot) for tower, snapshot in zip(self.towers, x.unbind(1), strict=True)], 1)
        if self.params.bottleneck == "after":
            x = self.bottleneck(x)
        if len(self.sca):
            local = x[:, 1:] + self.snapshot_position
            x = torch.cat([x[:, :1], self.sca(local.flatten(1, 2)).view(local.shape)], 1)
        return self.head(self.dropout(self.norm(x).mean(2)))

    def forward(self, tokens: Tensor, progress: Tensor) -> Tensor:
        """Log probabilities, (batch, grades)."""
        logits = self.snapshot_logits(tokens, progress).float()
        if self.cuts is not None:
            return ordinal.log_probabilities(logits.mean(1)[:, 0], ordinal.thresholds(self.cuts))
        if self.params.fusion == "logits":
            return logits.mean(1).log_softmax(-1)
        return logits.log_softmax(-1).logsumexp(1) - math.log(logits.shape[1])
