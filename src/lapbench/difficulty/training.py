"""SurgPrOD's one training loop, for cached tokens and for frames."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from lapbench.core.errors import UserError
from lapbench.core.progress import progress, say
from lapbench.difficulty import metrics
from lapbench.difficulty.grader import Card, Grader
from lapbench.difficulty.reduction import Reduction, openings
from lapbench.difficulty.settings import TrainParams
from lapbench.nets.hardware import Hardware
from lapbench.nets.memory import PeakMemory
from lapbench.nets.weights import read_checkpoint, write_checkpoint

LR_DROP = 0.1


def _augment(snapshots: Tensor) -> Tensor:
    """RandAugment, the same for all of one example's frames."""
    from torchvision.transforms.v2 import RandAugment

    return torch.stack([RandAugment()(example.movedim(-1, -3)).movedim(-3, -1) for example in snapshots])


def _batches(cases: int, w_max: int, params: TrainParams, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch's (batch, 2) arrays of case and window."""
    windows = [np.resize(rng.permutation(w_max), params.windows_per_case) + 1 for _ in range(cases)]
    examples = rng.permutation(np.array([(case, window) for case, row in enumerate(windows) for window in row]))
    return np.split(examples, range(params.batch, len(examples), params.batch))


def fit(
    card: Card,
    params: TrainParams,
    clips: Mapping[str, Sequence[np.ndarray]],
    ranks: Mapping[str, np.ndarray],
    seed: int,
    hardware: Hardware,
    label: str,
    unfinished: Path,
) -> tuple[Grader, dict[str, Any]]:
    """Trains on the `train` part and keeps the epoch that does best on `val`. Returns `history` and `peak_bytes` too.

    Each epoch is saved to `unfinished`, and a run that finds that file goes on from it to the same result.
    """
    torch.manual_seed(seed)
    grader = Grader(card)
    if isinstance(grader.front, Reduction):
        grader.front.fit(clips["train"])
        looks = params.patient_shift * openings(clips["train"], card.frames.per_window)[:, None, None]
        hardware = Hardware(hardware.device, bf16=False)  # The casts would cost more than they save.
    grader.to(hardware.device)
    optimiser = torch.optim.AdamW(grader.parameters(), params.lr, weight_decay=params.weight_decay, fused=True)
    done: dict[str, Any] = {"history": [], "peak_bytes": 0, "best_cost": np.inf}
    if unfinished.exists():
        done = read_checkpoint(unfinished)
        grader.load_state_dict(done.pop("state"))
        optimiser.load_state_dict(done.pop("optimiser"))
        say(f"{label}: going on after epoch {len(done['history'])}.")

    def step(cases: np.ndarray, windows: list[int], rng: np.random.Generator) -> float:
        snapshots = grader.gather([clips["train"][case] for case in cases], windows, rng)
        if card.end_to_end:
            snapshots = _augment(snapshots.to(hardware.device))
        else:  # Cached tokens cannot take RandAugment. They are moved by the difference between two patients.
            towards, away = torch.from_numpy(rng.integers(len(looks), size=(2, len(cases))))
            snapshots = snapshots.float() + (looks[towards] - looks[away])
        optimiser.zero_grad()
        with hardware.autocast():
            predicted = grader(snapshots.to(hardware.device), windows)
        loss = nll_loss(predicted, torch.tensor(ranks["train"][cases], device=hardware.device))
        loss.backward()
        optimiser.step()
        return loss.item()

    for epoch in progress(range(len(done["history"]) + 1, params.epochs + 1), label):
        rng = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        optimiser.param_groups[0]["lr"] = params.lr * LR_DROP ** sum(epoch > drop for drop in params.lr_drops)
        grader.train()
        losses = []
        for number, batch in enumerate(_batches(len(clips["train"]), card.frames.w_max, params, rng)):
            # The second step is the first with the optimiser's state in place.
            moments = (value for state in optimiser.state.values() for value in state.values())
            watch = PeakMemory(chain(grader.state_dict().values(), moments)) if epoch == 1 and number < 2 else None
            with watch or nullcontext():
                losses.append(step(batch[:, 0], batch[:, 1].tolist(), rng))
            done["peak_bytes"] = watch.peak_bytes if watch else done["peak_bytes"]
        probabilities = np.stack([grader.predict(clip, hardware) for clip in clips["val"]])
        if not np.isfinite(probabilities).all():
            raise UserError(f"{label}: training diverged in epoch {epoch}; lower train.lr in params.yaml")
        val_loss, tau = float(metrics.log_loss(ranks["val"], probabilities).mean()), params.select_on_es_tau
        done["history"].append({"epoch": epoch, "train_loss": float(np.mean(losses)), "val_loss": val_loss})
        cost = val_loss if tau is None else -float(metrics.mean_es(ranks["val"], probabilities, tau).mean())
        if cost < done["best_cost"]:
            done |= {"best_cost": cost, "best": deepcopy(grader.state_dict())}
        write_checkpoint(unfinished, done | {"state": grader.state_dict(), "optimiser": optimiser.state_dict()})
    grader.load_state_dict(done["best"])
    return grader, {name: done[name] for name in ("history", "peak_bytes")}
