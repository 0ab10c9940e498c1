"""Two controls that see every frame and have no model of time: what a better method has to beat."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from lapbench.difficulty import ordinal
from lapbench.difficulty.folds import Fold, Predict

Control = Literal["linear", "max_pool"]
# Both are chosen for each fold, on its validation log loss.
COMPONENTS = (4, 16, 64)
PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)


def pool(tokens: np.ndarray, per_window: int, control: Control) -> Tensor:
    """(frames, places, channels) to (windows, channels): the mean or the maximum of all that has been seen."""
    windows = torch.tensor(tokens).float().view(-1, per_window * tokens.shape[1], tokens.shape[2])
    if control == "max_pool":
        return windows.amax(1).cummax(0).values
    return windows.mean(1).cumsum(0) / torch.arange(1, len(windows) + 1)[:, None]


def _apply(x: Tensor, weights: Tensor, offsets: Tensor) -> Tensor:
    """Multinomial regression or, with one column of weights, ordinal."""
    if weights.shape[1] == 1:
        return ordinal.log_probabilities((x @ weights)[..., 0], ordinal.thresholds(offsets[1:]))
    return (x @ weights + offsets).log_softmax(-1)


def _loss(log_probabilities: Tensor, ranks: np.ndarray) -> Tensor:
    return -log_probabilities[range(len(ranks)), :, ranks].mean()


def _regress(x: Tensor, ranks: np.ndarray, columns: int, grades: int, penalty: float) -> tuple[Tensor, Tensor]:
    weights, offsets = torch.zeros(x.shape[-1], columns, requires_grad=True), torch.zeros(grades, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, offsets], max_iter=60, tolerance_grad=1e-3, line_search_fn="strong_wolfe")

    def cost() -> Tensor:
        optimiser.zero_grad()
        value = _loss(_apply(x, weights, offsets), ranks) + penalty * weights.square().sum()
        value.backward()
        return value

    optimiser.step(cost)
    return weights.detach(), offsets.detach()


def fit_pooled(pooled: Mapping[str, Tensor], fold: Fold, grades: int, control: Control) -> Predict:
    def stack(cases: Sequence[str]) -> Tensor:
        return torch.stack([pooled[case] for case in cases])

    train = stack(fold.cases["train"])
    # A maximum grows with the frames seen whatever the grade, so each window has its own centre.
    centre = train.mean(0)
    variance = (train - centre).square().mean((0, 1))
    scale = (variance + 0.1 * variance.mean() + 1e-12).rsqrt()
    _, spread, axes = torch.linalg.svd(((train - centre) * scale).flatten(0, 1), full_matrices=False)
    basis = axes.T * (train[..., 0].numel() ** 0.5 / (spread[0] + 1e-12))

    def reduced(cases: Sequence[str]) -> Tensor:
        return ((stack(cases) - centre) * scale) @ basis[:, : max(COMPONENTS)]

    x, val, columns = reduced(fold.cases["train"]), reduced(fold.cases["val"]), grades if control == "linear" else 1
    fits = [
        _regress(x[..., :count], fold.ranks["train"], columns, grades, penalty)
        for count, penalty in product(COMPONENTS, PENALTIES)
    ]
    best = min(fits, key=lambda fit: float(_loss(_apply(val[..., : len(fit[0])], *fit), fold.ranks["val"])))
    return lambda cases: _apply(reduced(cases)[..., : len(best[0])], *best).exp().numpy()
