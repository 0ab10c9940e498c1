"""Trains the evidence model on a fold's training cases, and calibrates it on its validation cases."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lapbench.core.errors import UserError
from lapbench.core.progress import progress
from lapbench.difficulty import metrics
from lapbench.difficulty.evidence import Accumulator, EvidenceCard
from lapbench.difficulty.folds import Fold, Predict
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.reduction import openings
from lapbench.difficulty.settings import EvidenceParams
from lapbench.difficulty.variables import describe, standardise

TEMPERATURES = np.geomspace(0.25, 4, 41)
# The validation cases are few, so the temperature has a prior around 1: the standard deviation of its logarithm.
TEMPERATURE_PRIOR = 0.4
# The head's few numbers have much further to go than a weight of the layers below.
HEAD_SPEED = 4


def calibrate(probabilities: np.ndarray, ranks: np.ndarray) -> float:
    """The likeliest temperature. A case's windows count as one observation."""

    def cost(temperature: float) -> float:
        tempered = probabilities.astype(float) ** (1 / temperature)
        loss = metrics.log_loss(ranks, tempered / tempered.sum(-1, keepdims=True)).sum()
        return float(loss + (np.log(temperature) / TEMPERATURE_PRIOR) ** 2 / 2)

    return float(min(TEMPERATURES, key=cost))


def predictor(model: Accumulator, footage: Footage, variables: pd.DataFrame) -> Predict:
    return lambda cases: np.stack(
        [*map(model.predict, footage.clips(cases), standardise(model.card.variables, variables.loc[list(cases)]))]
    )


def fit_evidence(
    params: EvidenceParams, footage: Footage, variables: pd.DataFrame, grades: list[int], fold: Fold, seed: int
) -> Accumulator:
    """`variables` is indexed by case. The model is small, so it trains on the processor."""
    torch.manual_seed(seed)
    clips, known = footage.clips(fold.cases["train"]), variables.loc[fold.cases["train"]]
    model = Accumulator(EvidenceCard(**footage.for_card, grades=grades, variables=describe(known), params=params))
    model.reduction.fit(clips)
    reduced = torch.stack([model.reduction(torch.tensor(clip)) for clip in clips])
    looks = params.patient_shift * model.reduction(openings(clips, footage.frames.per_window))[:, None]
    numbers, ranks = torch.tensor(standardise(model.card.variables, known)), torch.tensor(fold.ranks["train"])
    head = [model.importance, model.cuts, model.time, model.preoperative]
    groups: list[dict[str, object]] = [
        {"params": [model.hidden, model.place, model.cue]},
        {"params": head, "lr": HEAD_SPEED * params.lr},
    ]
    optimiser = torch.optim.Adam(groups, params.lr)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, params.steps)

    def penalty() -> Tensor:
        return sum((each.square().sum() for each in (model.hidden, model.cue, model.preoperative)), torch.zeros(()))

    for _ in progress(range(params.steps), "Training the evidence model"):
        cases = torch.randperm(len(clips))[: params.batch]
        towards, away = torch.randint(len(clips), (2, len(cases)))
        predicted = model(reduced[cases] + looks[towards] - looks[away], numbers[cases])
        loss = -predicted[range(len(cases)), ..., ranks[cases]].mean() + params.penalty * penalty() / params.members
        if not loss.isfinite():
            raise UserError("the evidence model diverged; lower evidence.lr in params.yaml")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    model.temperature.fill_(calibrate(predictor(model, footage, variables)(fold.cases["val"]), fold.ranks["val"]))
    return model
