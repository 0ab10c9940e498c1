"""Trains the evidence model on a fold's training cases, and calibrates it on its validation cases."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from lapbench.core.errors import UserError
from lapbench.core.progress import progress
from lapbench.difficulty.calibration import calibrate
from lapbench.difficulty.evidence import Accumulator, EvidenceCard
from lapbench.difficulty.folds import Fold, Predict
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.settings import EvidenceParams
from lapbench.difficulty.variables import describe, standardise


def predictor(model: Accumulator, footage: Footage, variables: pd.DataFrame) -> Predict:
    """A trained model as a function of cases. `variables` is indexed by case."""

    def predict(cases: Sequence[str]) -> np.ndarray:
        numbers = standardise(model.card.variables, variables.loc[list(cases)])
        return np.stack([model.predict(clip, row) for clip, row in zip(footage.clips(cases), numbers, strict=True)])

    return predict


def fit_evidence(
    params: EvidenceParams, footage: Footage, variables: pd.DataFrame, grades: list[int], fold: Fold, seed: int
) -> Accumulator:
    """`variables` is indexed by case. The model is small, so it trains on the processor."""
    torch.manual_seed(seed)
    clips = footage.clips(fold.cases["train"])
    known = variables.loc[fold.cases["train"]]
    model = Accumulator(EvidenceCard(**footage.for_card, grades=grades, variables=describe(known), params=params))
    model.reduction.fit(clips)
    reduced = torch.stack([model.reduction(torch.tensor(clip)) for clip in clips])
    looks = params.patient_shift * model.reduction.looks(clips, footage.frames.per_window)[:, None]
    numbers = torch.tensor(standardise(model.card.variables, known))
    ranks = torch.tensor(fold.ranks["train"])
    head = [model.importance, model.cuts, model.time, model.preoperative]
    groups: list[dict[str, object]] = [
        {"params": [model.hidden, model.place, model.cue]},
        {"params": head, "lr": params.head_lr_factor * params.lr},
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
    validation = predictor(model, footage, variables)(fold.cases["val"])
    model.temperature.fill_(calibrate(validation, fold.ranks["val"], params.temperature_prior))
    return model
