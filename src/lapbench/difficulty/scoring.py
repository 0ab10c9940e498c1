"""Everything that `lapbench score grades` says of a predictions file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.difficulty.binary import binary_scores
from lapbench.difficulty.controls import blind_controls
from lapbench.difficulty.predictions import Predictions, Reference, read_predictions
from lapbench.difficulty.summary import Runs, contrast, summarise


def _groups(path: Path, reference: Reference | None) -> dict[str, Runs]:
    """Runs by scale. Where a file has both, a study's cross-validation is kept apart from its single split."""
    groups: dict[str, list[Predictions]] = {}
    for scale, runs in read_predictions(path, reference).items():
        both = len({run.design for run in runs}) > 1
        for run in runs:
            groups.setdefault(f"{scale} cv" if both and run.design == "cv" else scale, []).append(run)
    return dict(groups)


def _task(runs: Runs) -> object:
    truth = {(case, rank) for run in runs for case, rank in zip(run.cases, run.truth, strict=True)}
    return truth, runs[0].grades, runs[0].probabilities.shape[1]


def _as_table(runs: Runs) -> pd.DataFrame:
    """Runs on two grades as a predictions table whose grades are 0 and 1."""
    return pd.DataFrame(
        {"seed": number, "window": window + 1, "truth": run.truth[case], "p_1": p_yes}
        for number, run in enumerate(runs)
        for (case, window), p_yes in np.ndenumerate(run.probabilities[..., 1])
    )


def score_file(path: Path, against: Path | None, reference: Reference | None, tau: float) -> dict[str, dict[str, Any]]:
    """The scores by scale, with the controls on the same cases and any paired differences from `against`."""
    ours = _groups(path, reference)
    theirs = _groups(against, reference) if against else {}
    if len(ours) == len(theirs) == 1 and "" in {*ours, *theirs}:
        theirs = dict(zip(ours, theirs.values(), strict=True))
    results = {}
    for name, runs in ours.items():
        truth = {case: rank for run in runs for case, rank in zip(run.cases, run.truth, strict=True)}
        ranks = np.array(list(truth.values()))
        like = Predictions(list(truth), runs[0].grades, ranks, runs[0].probabilities[np.zeros_like(ranks)])
        trained_on = reference.splits[name].folds[0].ranks["train"] if reference and runs[0].design == "test" else ranks
        results[name] = summarise(runs, tau) | {
            "causality": "unchecked",
            "controls": blind_controls(like, trained_on, tau),
        }
        if len(runs[0].grades) == 2:
            results[name]["yes_no"] = [asdict(scores) for scores in binary_scores(_as_table(runs), None, yes_grade=1)]
        if against:
            if name not in theirs or _task(theirs[name]) != _task(runs):
                raise UserError(f"{against}: does not have the scales, cases, true grades and windows of {path}")
            results[name]["difference"] = contrast([(1, runs, tau), (-1, theirs[name], tau)])
    return results
