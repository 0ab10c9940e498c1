"""SurgPrOD with one setting varied at a time, scored on the validation cases of the single split."""

from typing import Any

from lapbench.difficulty.experiment import Design, Experiment, Training
from lapbench.difficulty.predictions import Predictions
from lapbench.difficulty.settings import Snapshots, ablation_cells
from lapbench.difficulty.summary import Runs, contrast, mean_score


def ablate(experiment: Experiment, base: Snapshots, axis: str, values: list[int], tau: float) -> list[dict[str, Any]]:
    """A row for each value and for the base's own: scores with intervals, and paired differences from the base."""
    fold = experiment.splits.folds[0]
    cells = ablation_cells(base, axis, sorted({*values, getattr(base, axis)}))
    checkpoints = experiment.checkpoints(map(Design, cells.values()), [fold])

    def validate(snapshots: Snapshots, seed: int) -> Predictions:
        predict = experiment.predictor(checkpoints[Training(Design(snapshots), fold, seed)])
        return Predictions(fold.cases["val"], experiment.splits.grades, fold.ranks["val"], predict(fold.cases["val"]))

    runs: dict[Snapshots, Runs] = {cell: [validate(cell, seed) for seed in experiment.seeds] for cell in cells.values()}
    return [
        {
            "value": value,
            "tau": tau,
            **mean_score(runs[cell], tau),
            "intervals": contrast([(1, runs[cell], tau)])["intervals"],
            "minus_base": {} if cell == base else contrast([(1, runs[cell], tau), (-1, runs[base], tau)]),
            "base": base.model_dump(),
            "snapshots": cell.model_dump(),
            "first_full_window": cell.first_full_window(experiment.footage.frames),
        }
        for value, cell in cells.items()
    ]
