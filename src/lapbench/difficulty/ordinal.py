"""The cumulative-logit link: one severity, cut at increasing thresholds."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad, softplus


def initial_cuts(grades: int) -> Tensor:
    """(grades − 1,) raw numbers for `thresholds`, from which training starts."""
    return torch.tensor([-1.0] + [0.5] * (grades - 2))


def thresholds(raw: Tensor) -> Tensor:
    """Any (..., grades − 1) numbers to increasing ones."""
    return torch.cat([raw[..., :1], softplus(raw[..., 1:]) + 1e-3], -1).cumsum(-1)


def log_probabilities(severity: Tensor, cuts: Tensor) -> Tensor:
    """(...,) and (..., grades − 1) to (..., grades), in a form that stays exact far out in the tails."""
    above = severity[..., None] - cuts
    widths = torch.log(-torch.expm1(-cuts.diff()))
    return pad(logsigmoid(above), (1, 0)) + pad(logsigmoid(-above), (0, 1)) + pad(widths, (1, 1))
