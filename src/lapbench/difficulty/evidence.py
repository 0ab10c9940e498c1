"""A causal model that looks at every frame and keeps the strongest evidence so far.

Each frame is scored for a few learned cues. A cue's level is the highest that its moving average has reached, so a
finding counts long after it has left the view. The levels add up to one severity, which an ordinal head cuts into
grades. With activity, every second cue lowers the severity: a clipper that has been seen is evidence of ease.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, gelu, pad, softplus

from lapbench.core.params import Params
from lapbench.difficulty import ordinal
from lapbench.difficulty.reduction import Reduction
from lapbench.difficulty.settings import EvidenceParams, ModelCard
from lapbench.difficulty.variables import Variable
from lapbench.nets.weights import read_checkpoint, write_checkpoint


class EvidenceCard(ModelCard):
    variables: list[Variable]
    params: EvidenceParams


class Accumulator(nn.Module):
    """`members` small models side by side, whose probabilities are averaged."""

    temperature: Tensor

    def __init__(self, card: EvidenceCard) -> None:
        super().__init__()
        self.card = card
        params = card.params
        members = params.members
        self.reduction = Reduction(card.frame_channels, params.components, len(card.signals))
        inputs = self.reduction.width
        self.hidden = nn.Parameter(0.5 * torch.randn(inputs, members * params.width) / inputs**0.5)
        self.place = nn.Parameter(torch.zeros(card.backbone.grid**2, members * params.width))
        self.cue = nn.Parameter(torch.randn(members, params.width, params.cues) / params.width**0.5)
        self.importance = nn.Parameter(torch.zeros(members, params.cues))
        self.preoperative = nn.Parameter(torch.zeros(len(card.variables), members))
        self.cuts = nn.Parameter(ordinal.initial_cuts(len(card.grades)).repeat(members, 1))
        # Early on, little evidence means little: the severity's offset and gain depend on how much has been seen.
        self.time = nn.Parameter(torch.zeros(2, members, 3))
        self.register_buffer("temperature", torch.ones(()))

    def _cue_weights(self) -> Tensor:
        """(members, cues, 1)."""
        weights = softplus(self.importance)
        if self.card.signals:
            weights = weights * (-1) ** torch.arange(weights.shape[1])
        return weights[..., None]

    def cues(self, reduced: Tensor) -> Tensor:
        """(batch, frames, places, components) to the moving averages, (batch, members, cues, frames)."""
        params = self.card.params
        hidden = gelu(reduced @ self.hidden + self.place).mean(2).unflatten(-1, (params.members, -1))
        cues = torch.einsum("btmh,mhc->bmct", hidden, self.cue).flatten(1, 2)
        averages = avg_pool1d(pad(cues, (params.average_frames - 1, 0)), params.average_frames, 1)
        return averages.unflatten(1, (params.members, -1))

    def forward(self, reduced: Tensor, variables: Tensor) -> Tensor:
        """Each member's log probabilities, (batch, members, windows, grades)."""
        frames = self.card.frames
        levels = self.cues(reduced).unflatten(-1, (frames.w_max, -1)).amax(-1).cummax(-1).values
        severity = (self._cue_weights() * levels).sum(2)
        seen = torch.arange(1, frames.w_max + 1, device=reduced.device) / frames.w_max
        offset, gain = self.time @ torch.stack([torch.ones_like(seen), 2 * (1 - seen), 4 * (1 - seen) ** 4])
        severity = severity + offset + (variables @ self.preoperative)[..., None]
        return ordinal.log_probabilities(
            severity * gain.exp(), ordinal.thresholds(self.cuts)[:, None] * gain.exp()[..., None]
        )

    def combine(self, members: Tensor) -> Tensor:
        """(..., members, windows, grades) log probabilities to calibrated ones, (..., windows, grades)."""
        return (members.logsumexp(-3) / self.temperature).log_softmax(-1)

    def _whole(self, clip: np.ndarray) -> Tensor:
        """Always the full length, so that where a clip ends cannot change how an earlier window is rounded."""
        missing = self.card.frames.w_max * self.card.frames.per_window - len(clip)
        return self.reduction(torch.from_numpy(np.pad(clip, ((0, missing), (0, 0), (0, 0)))))[None]

    @torch.inference_mode()
    def predict(self, clip: np.ndarray, variables: np.ndarray) -> np.ndarray:
        """Probabilities (windows, grades) for each whole window of one clip's tokens."""
        members = self(self._whole(clip), torch.tensor(variables)[None])[0]
        return self.combine(members).exp().numpy()[: len(clip) // self.card.frames.per_window]

    @torch.inference_mode()
    def moments(self, clip: np.ndarray) -> list[list[float]]:
        """For each window, the times so far that moved the severity most, strongest first."""
        frames = self.card.frames
        params = self.card.params
        cues = self.cues(self._whole(clip))[0] * self._cue_weights().abs()
        # A moving average peaks after what raised it.
        lag = params.average_frames // 2
        answers = []
        for count in range(frames.per_window, len(clip) + 1, frames.per_window):
            level, frame = cues[..., :count].max(-1)
            rise = level - cues[..., :count].mean(-1)
            weight = torch.bincount((frame - lag).clamp(0).ravel(), rise.ravel(), count)
            chosen: list[int] = []
            for at in weight.argsort(descending=True, stable=True).tolist():
                if weight[at] <= params.weakest_moment * weight.max() or len(chosen) == params.moments:
                    break
                if all(abs(at - each) > params.moments_apart_frames for each in chosen):
                    chosen.append(at)
            answers.append([at / frames.fps for at in chosen])
        return answers

    def save(self, path: Path) -> None:
        """Writes the card and the weights."""
        write_checkpoint(path, {"card": self.card.model_dump(), "state": self.state_dict()})

    @classmethod
    def load(cls, path: Path) -> "Accumulator":
        """Reads what `save` wrote."""
        return cls.from_checkpoint(path, read_checkpoint(path))

    @classmethod
    def from_checkpoint(cls, path: Path, checkpoint: dict[str, Any]) -> "Accumulator":
        """From the content of the file at `path`."""
        model = cls(Params(path, checkpoint).read("card", EvidenceCard))
        model.load_state_dict(checkpoint["state"])
        return model
