"""One training loop, for cached tokens and for frames."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from lapbench.core.errors import UserError
from lapbench.core.progress import progress
from lapbench.difficulty import metrics
from lapbench.difficulty.grader import Card, Grader
from lapbench.difficulty.reduction import Reduction
from lapbench.difficulty.settings import TrainParams
from lapbench.nets.hardware import Hardware

LR_DROP = 0.1


def _openings(clips: Sequence[np.ndarray], per_window: int) -> Tensor:
    """How each patient looks, (cases, 1, 1, places, channels): mean tokens once the scope is in, in window 1."""
    means = [clip[per_window // 2 : per_window].mean(0, dtype=np.float32) for clip in clips]
    return torch.from_numpy(np.stack(means))[:, None, None]


def _augment(snapshots: Tensor) -> Tensor:
    """RandAugment, the same for all of one example's frames."""
    from torchvision.transforms.v2 import RandAugment

    return torch.stack([RandAugment()(example.movedim(-1, -3)).movedim(-3, -1) for example in snapshots])


def fit(
    card: Card,
    params: TrainParams,
    clips: Mapping[str, Sequence[np.ndarray]],
    ranks: Mapping[str, np.ndarray],
    hardware: Hardware,
    label: str,
) -> tuple[Grader, list[dict[str, float]]]:
    """Trains on the `train` part and keeps the epoch that does best on `val`. Returns each epoch's losses too."""
    torch.manual_seed(params.seed)
    rng = np.random.default_rng(params.seed)
    if params.shuffle_grades:
        ranks = {part: rng.permutation(ranks[part]) for part in ("train", "val")}
    grader = Grader(card)
    if isinstance(grader.front, Reduction):
        grader.front.fit(clips["train"])
        openings = params.patient_shift * _openings(clips["train"], card.frames.per_window)
        hardware = Hardware(hardware.device, bf16=False)  # The casts would cost more than they save.
    grader.to(hardware.device)
    optimiser = torch.optim.AdamW(grader.parameters(), params.lr, weight_decay=params.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, params.lr_drops, LR_DROP)
    history, best, best_state = [], np.inf, {}
    for epoch in progress(range(1, params.epochs + 1), label):
        windows = [np.resize(rng.permutation(card.frames.w_max), params.windows_per_case) + 1 for _ in clips["train"]]
        examples = rng.permutation(np.array([(case, window) for case, row in enumerate(windows) for window in row]))
        losses = []
        grader.train()
        for start in range(0, len(examples), params.batch):
            cases, at = examples[start : start + params.batch].T
            snapshots = grader.gather([clips["train"][case] for case in cases], at.tolist(), rng)
            if card.end_to_end:
                snapshots = _augment(snapshots)
            else:  # Cached tokens cannot take RandAugment. They are moved by the difference between two patients.
                towards, away = torch.from_numpy(rng.integers(len(openings), size=(2, len(cases))))
                snapshots = snapshots.float() + (openings[towards] - openings[away])
            with hardware.autocast():
                predicted = grader(snapshots.to(hardware.device), at.tolist())
            loss = nll_loss(predicted, torch.tensor(ranks["train"][cases], device=hardware.device))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        schedule.step()
        probabilities = np.stack([grader.predict(clip, hardware) for clip in clips["val"]])
        if not np.isfinite(probabilities).all():
            raise UserError(f"{label}: training diverged in epoch {epoch}; lower train.lr in params.yaml")
        val_loss = metrics.log_loss(ranks["val"], probabilities)
        history.append({"epoch": epoch, "train_loss": float(np.mean(losses)), "val_loss": val_loss})
        tau = params.select_on_es_tau
        if (cost := val_loss if tau is None else -metrics.mean_es(ranks["val"], probabilities, tau)) < best:
            best, best_state = cost, deepcopy(grader.state_dict())
    grader.load_state_dict(best_state)
    return grader, history
