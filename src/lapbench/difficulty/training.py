"""SurgPrOD's one training loop, for cached tokens and for frames."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import nll_loss

from lapbench.core.errors import UserError
from lapbench.core.progress import progress, say
from lapbench.difficulty import metrics
from lapbench.difficulty.grader import Grader, SurgProdCard
from lapbench.difficulty.reduction import Reduction
from lapbench.difficulty.settings import TrainParams
from lapbench.nets.hardware import Hardware
from lapbench.nets.memory import PeakMemory
from lapbench.nets.resuming import Resumable

Clips = Mapping[str, Sequence[np.ndarray]]
"""The clips of `train` and of `val`."""


@dataclass
class TrainingRecord:
    """How a training has gone so far."""

    history: list[dict[str, float]] = field(default_factory=list)
    """`epoch, train_loss, val_loss`."""
    peak_bytes: int = 0
    best_cost: float = float("inf")
    best_state: dict[str, Tensor] = field(default_factory=dict)


def _augment(snapshots: Tensor) -> Tensor:
    """RandAugment, the same for all of one example's frames."""
    from torchvision.transforms.v2 import RandAugment

    return torch.stack([RandAugment()(example.movedim(-1, -3)).movedim(-3, -1) for example in snapshots])


def _batches(cases: int, w_max: int, params: TrainParams, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch's (batch, 2) arrays of case and window."""
    windows = [np.resize(rng.permutation(w_max), params.windows_per_case) + 1 for _ in range(cases)]
    examples = rng.permutation(np.array([(case, window) for case, row in enumerate(windows) for window in row]))
    return np.split(examples, range(params.batch, len(examples), params.batch))


@dataclass(frozen=True)
class _Trainer:
    grader: Grader
    params: TrainParams
    clips: Clips
    ranks: Mapping[str, np.ndarray]
    looks: Tensor | None
    """Cached tokens cannot take RandAugment. They are moved by the difference between two of these patients."""
    hardware: Hardware
    optimiser: torch.optim.Optimizer

    def step(self, cases: np.ndarray, windows: list[int], rng: np.random.Generator) -> float:
        device = self.hardware.device
        snapshots = self.grader.gather([self.clips["train"][case] for case in cases], windows, rng)
        if self.looks is None:
            snapshots = _augment(snapshots.to(device))
        else:
            towards, away = torch.from_numpy(rng.integers(len(self.looks), size=(2, len(cases))))
            snapshots = snapshots.float() + (self.looks[towards] - self.looks[away])[:, None, None]
        self.optimiser.zero_grad()
        with self.hardware.autocast():
            by_member = self.grader.by_member(snapshots.to(device), windows)
        truth = torch.tensor(self.ranks["train"][cases], device=device)
        loss = nll_loss(by_member.flatten(0, 1), truth.repeat(len(by_member)))
        loss.backward()
        self.optimiser.step()
        return loss.item()

    def _memory_watch(self) -> PeakMemory:
        moments = (value for state in self.optimiser.state.values() for value in state.values())
        return PeakMemory(chain(self.grader.state_dict().values(), moments))

    def train_epoch(self, epoch: int, seed: int, record: TrainingRecord) -> float:
        """Returns the mean loss."""
        params = self.params
        rng = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        drops = sum(epoch > drop for drop in params.lr_drops)
        self.optimiser.param_groups[0]["lr"] = params.lr * params.lr_drop**drops
        self.grader.train()
        losses = []
        for number, batch in enumerate(_batches(len(self.clips["train"]), self.grader.card.frames.w_max, params, rng)):
            # The second step is the first with the optimiser's state in place.
            watch = self._memory_watch() if epoch == 1 and number < 2 else None
            with watch or nullcontext():
                losses.append(self.step(batch[:, 0], batch[:, 1].tolist(), rng))
            if watch:
                record.peak_bytes = watch.peak_bytes
        return float(np.mean(losses))

    def run(self, seed: int, label: str, unfinished: Path) -> TrainingRecord:
        saved = Resumable(unfinished, {"grader": self.grader, "optimiser": self.optimiser})
        record = TrainingRecord(**saved.restore())
        if record.history:
            say(f"{label}: going on after epoch {len(record.history)}.")
        for epoch in progress(range(len(record.history) + 1, self.params.epochs + 1), label):
            train_loss = self.train_epoch(epoch, seed, record)
            probabilities = np.stack([self.grader.predict(clip, self.hardware) for clip in self.clips["val"]])
            if not np.isfinite(probabilities).all():
                raise UserError(f"{label}: training diverged in epoch {epoch}; lower train.lr in params.yaml")
            val_loss = float(metrics.log_loss(self.ranks["val"], probabilities).mean())
            record.history.append({"epoch": epoch, "train_loss": train_loss, "val_loss": val_loss})
            cost = val_loss
            if self.params.select_on_es_tau is not None:
                cost = -float(metrics.mean_es(self.ranks["val"], probabilities, self.params.select_on_es_tau).mean())
            if cost < record.best_cost:
                record.best_cost = cost
                record.best_state = deepcopy(self.grader.state_dict())
            saved.save(**vars(record))
        self.grader.load_state_dict(record.best_state)
        return record


def fit(
    card: SurgProdCard,
    params: TrainParams,
    clips: Clips,
    ranks: Mapping[str, np.ndarray],
    seed: int,
    hardware: Hardware,
    label: str,
    unfinished: Path,
) -> tuple[Grader, TrainingRecord]:
    """Trains on the `train` part and keeps the epoch that does best on `val`.

    Each epoch is saved to `unfinished`, and a run that finds that file goes on from it to the same result.
    """
    torch.manual_seed(seed)
    grader = Grader(card)
    front = grader.front
    looks = None
    if isinstance(front, Reduction):
        hardware = Hardware(hardware.device, bf16=False)  # The casts would cost more than they save.
        front.fit(clips["train"])
        looks = params.patient_shift * front.looks(clips["train"], card.frames.per_window)
        if card.components or not card.frame_channels:
            # Reduced clips are small, so they are made once here, and not at each step.
            clips = {part: [front(torch.tensor(clip)).numpy() for clip in clips[part]] for part in clips}
            grader.front = nn.Identity()
        else:
            looks = (looks / front.scale).nan_to_num()
    grader.to(hardware.device)
    optimiser = torch.optim.AdamW(grader.parameters(), params.lr, weight_decay=params.weight_decay, fused=True)
    record = _Trainer(grader, params, clips, ranks, looks, hardware, optimiser).run(seed, label, unfinished)
    grader.front = front.to(hardware.device)
    return grader, record
