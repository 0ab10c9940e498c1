"""A SurgPrOD model with all that is needed to use it again: the checkpoint's format."""

from collections.abc import Sequence
from pathlib import Path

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


class Card(ModelCard):
    components: int | None
    end_to_end: bool
    snapshots: Snapshots
    transformer: TransformerParams


class Grader(nn.Module):
    """Takes cached tokens or, where the backbone is trained too, frames."""

    def __init__(self, card: Card, *, pretrained: bool = True) -> None:
        super().__init__()
        self.card = card
        self.front: nn.Module = Reduction(card.channels, card.components)
        if card.end_to_end:
            from lapbench.difficulty.backbone import Backbone  # Importing timm takes seconds.

            self.front = Backbone(card.backbone, pretrained=pretrained)
        channels = card.components or card.channels
        self.model = SurgPrOD(card.snapshots, card.transformer, card.backbone.grid**2, channels, len(card.grades))

    def gather(
        self, clips: Sequence[np.ndarray], windows: Sequence[int], rng: np.random.Generator | None = None
    ) -> Tensor:
        """Each clip's snapshots at its window: (batch, 1 + k, t, ...). Nothing past the window is read."""
        shape, per_window = self.card.snapshots, self.card.frames.per_window
        picked = [
            clip[snapshot_indices(window * per_window, shape.k, shape.t, rng)]
            for clip, window in zip(clips, windows, strict=True)
        ]
        return torch.from_numpy(np.stack(picked))

    def forward(self, snapshots: Tensor, windows: Sequence[int]) -> Tensor:
        progress = torch.tensor(windows, device=snapshots.device) / self.card.frames.w_max
        return self.model(self.front(snapshots), progress)

    @torch.inference_mode()
    def predict(self, clip: np.ndarray, hardware: Hardware) -> np.ndarray:
        """Probabilities (windows, grades) for each whole window of one clip."""
        self.eval().to(hardware.device)
        count, size = len(clip) // self.card.frames.per_window, 1 if self.card.end_to_end else 18
        probabilities = [np.empty((0, len(self.card.grades)))]
        for first in range(1, count + 1, size):
            # Batches are always full, so that the clip's length cannot change how an earlier window is rounded.
            windows = [min(window, count) for window in range(first, first + size)]
            snapshots = self.gather([clip] * size, windows).to(hardware.device)
            probabilities.append(self(snapshots, windows).exp().cpu().numpy())
        return np.concatenate(probabilities)[:count]

    def save(self, path: Path, **extras: object) -> None:
        write_checkpoint(path, {"card": self.card.model_dump(), "state": self.state_dict(), **extras})

    @classmethod
    def load(cls, path: Path) -> "Grader":
        checkpoint = read_checkpoint(path)
        grader = cls(Params(path, checkpoint).read("card", Card), pretrained=False)
        grader.load_state_dict(checkpoint["state"])
        return grader
