"""Two controls that see every frame and have no model of time: what a better method has to beat."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from lapbench.difficulty import ordinal
from lapbench.difficulty.folds import Fold, Predict
from lapbench.difficulty.reduction import channel_scales, principal_axes
from lapbench.difficulty.settings import PooledParams

Control = Literal["linear", "max_pool"]


def pool(tokens: np.ndarray, per_window: int, control: Control) -> Tensor:
    """(frames, places, channels) to (windows, channels): the mean or the maximum of all that has been seen.

    A signal that has been unknown throughout stays NaN.
    """
    windows = torch.tensor(tokens).float().view(-1, per_window * tokens.shape[1], tokens.shape[2])
    unknown = windows.isnan()
    if control == "max_pool":
        highest = windows.masked_fill(unknown, -torch.inf).amax(1).cummax(0).values
        return highest.masked_fill(highest.isinf(), torch.nan)
    return windows.nansum(1).cumsum(0) / (~unknown).sum(1).cumsum(0)


def _apply(x: Tensor, weights: Tensor, offsets: Tensor) -> Tensor:
    """Multinomial regression or, with one column of weights, ordinal."""
    if weights.shape[1] == 1:
        return ordinal.log_probabilities((x @ weights)[..., 0], ordinal.thresholds(offsets[1:]))
    return (x @ weights + offsets).log_softmax(-1)


def _loss(log_probabilities: Tensor, ranks: np.ndarray) -> Tensor:
    return -log_probabilities[range(len(ranks)), :, ranks].mean()


def _regress(x: Tensor, ranks: np.ndarray, columns: int, grades: int, penalty: float) -> tuple[Tensor, Tensor]:
    weights = torch.zeros(x.shape[-1], columns, requires_grad=True)
    offsets = torch.zeros(grades, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, offsets], max_iter=60, tolerance_grad=1e-3, line_search_fn="strong_wolfe")

    def cost() -> Tensor:
        optimiser.zero_grad()
        value = _loss(_apply(x, weights, offsets), ranks) + penalty * weights.square().sum()
        value.backward()
        return value

    optimiser.step(cost)
    return weights.detach(), offsets.detach()


def fit_pooled(
    pooled: Mapping[str, Tensor], fold: Fold, grades: int, control: Control, params: PooledParams, signals: int
) -> Predict:
    """Fits each size and penalty in `params`, and keeps the fit with the best validation log loss.

    `pooled` has what `pool` gives for each case. Its last `signals` channels are activity.
    """
    train = torch.stack([pooled[case] for case in fold.cases["train"]])
    # A maximum grows with the frames seen whatever the grade, so each window has its own centre.
    centre = train.nanmean(0)
    centred = (train - centre).nan_to_num().flatten(0, 1)
    scale = channel_scales(centred, signals)
    variances, axes = principal_axes(centred * scale, max(params.components))
    basis = (axes.flip(1) * (variances[-1] + 1e-12).rsqrt()).float()

    def reduced(cases: Sequence[str]) -> Tensor:
        values = torch.stack([pooled[case] for case in cases])
        return ((values - centre).nan_to_num() * scale) @ basis

    def predict(fit: tuple[Tensor, Tensor], inputs: Tensor) -> Tensor:
        weights, offsets = fit
        return _apply(inputs[..., : len(weights)], weights, offsets)

    train_inputs = reduced(fold.cases["train"])
    val_inputs = reduced(fold.cases["val"])
    columns = grades if control == "linear" else 1
    counts = sorted({min(count, basis.shape[1]) for count in params.components})
    fits = [
        _regress(train_inputs[..., :count], fold.ranks["train"], columns, grades, penalty)
        for count, penalty in product(counts, params.penalties)
    ]
    best = min(fits, key=lambda fit: float(_loss(predict(fit, val_inputs), fold.ranks["val"])))
    return lambda cases: predict(best, reduced(cases)).exp().numpy()
