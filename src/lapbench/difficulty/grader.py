"""A SurgPrOD model with all that is needed to use it again: the checkpoint's format."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lapbench.core.params import Params
from lapbench.difficulty.reduction import Reduction
from lapbench.difficulty.settings import ModelCard, Snapshots, TransformerParams
from lapbench.difficulty.snapshots import snapshot_indices
from lapbench.difficulty.surgprod import SurgPrOD
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import read_checkpoint, write_checkpoint

WINDOWS_AT_ONCE = 18


class SurgProdCard(ModelCard):
    components: int | None
    end_to_end: bool
    snapshots: Snapshots
    transformer: TransformerParams
    members: int = 1
    ordinal_head: bool = False
    temperature: float = 1


class Grader(nn.Module):
    """Takes cached tokens or, where the backbone is trained too, frames."""

    def __init__(self, card: SurgProdCard, *, pretrained: bool = True) -> None:
        super().__init__()
        self.card = card
        reduction = Reduction(card.frame_channels, card.components, len(card.signals))
        self.front: nn.Module = reduction
        if card.end_to_end:
            from lapbench.difficulty.backbone import Backbone  # Importing timm takes seconds.

            self.front = Backbone(card.backbone, pretrained=pretrained)
        shape = (card.snapshots, card.transformer, card.backbone.grid**2, reduction.width, len(card.grades))
        self.model = SurgPrOD(*shape, card.ordinal_head)
        self.other_members = nn.ModuleList(SurgPrOD(*shape, card.ordinal_head) for _ in range(card.members - 1))

    def gather(
        self, clips: Sequence[np.ndarray], windows: Sequence[int], rng: np.random.Generator | None = None
    ) -> Tensor:
        """Each clip's snapshots at its window: (batch, 1 + k, t, ...). Nothing past the window is read."""
        shape = self.card.snapshots
        per_window = self.card.frames.per_window
        picked = [
            clip[snapshot_indices(window * per_window, shape.k, shape.t, rng)]
            for clip, window in zip(clips, windows, strict=True)
        ]
        return torch.from_numpy(np.stack(picked))

    def by_member(self, snapshots: Tensor, windows: Sequence[int]) -> Tensor:
        """Each member's log probabilities, (members, batch, grades), for snapshots as `gather` gives them."""
        progress = torch.tensor(windows, device=snapshots.device) / self.card.frames.w_max
        tokens = self.front(snapshots)
        return torch.stack([member(tokens, progress) for member in [self.model, *self.other_members]])

    def forward(self, snapshots: Tensor, windows: Sequence[int]) -> Tensor:
        """Log probabilities, (batch, grades): the members' mean, at the card's temperature."""
        mean = self.by_member(snapshots, windows).logsumexp(0) - math.log(self.card.members)
        return mean if self.card.temperature == 1 else (mean / self.card.temperature).log_softmax(-1)

    @torch.inference_mode()
    def predict(self, clip: np.ndarray, hardware: Hardware, first_window: int = 1) -> np.ndarray:
        """Probabilities (windows, grades) for each whole window of one clip, from `first_window` on."""
        if self.training:
            self.eval()
        if self.model.head.weight.device != torch.device(hardware.device):
            self.to(hardware.device)
        count = len(clip) // self.card.frames.per_window
        size = 1 if self.card.end_to_end else WINDOWS_AT_ONCE
        skipped = (first_window - 1) // size * size
        probabilities = [np.empty((0, len(self.card.grades)))]
        for first in range(skipped + 1, count + 1, size):
            # Batches are always full, so that the clip's length cannot change how an earlier window is rounded.
            windows = [min(window, count) for window in range(first, first + size)]
            snapshots = self.gather([clip] * size, windows).to(hardware.device)
            probabilities.append(self(snapshots, windows).exp().cpu().numpy())
        return np.concatenate(probabilities)[first_window - 1 - skipped : count - skipped]

    def save(self, path: Path, **extras: object) -> None:
        """Writes the card, the weights and any plain `extras`."""
        write_checkpoint(path, {"card": self.card.model_dump(), "state": self.state_dict(), **extras})

    @classmethod
    def load(cls, path: Path) -> "Grader":
        """Reads what `save` wrote."""
        return cls.from_checkpoint(path, read_checkpoint(path))

    @classmethod
    def from_checkpoint(cls, path: Path, checkpoint: dict[str, Any]) -> "Grader":
        """From the content of the file at `path`."""
        grader = cls(Params(path, checkpoint).read("card", SurgProdCard), pretrained=False)
        grader.load_state_dict(checkpoint["state"])
        return grader
