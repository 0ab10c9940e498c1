"""Fits the ridge control and the Gaussian process, where the study takes activity or the outcome is a number."""

from typing import get_args

import pandas as pd

from lapbench.core.files import write_json
from lapbench.data.outcomes import Outcomes, YesNo
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.regression import Kind, RegressionStudy
from lapbench.difficulty.settings import RegressionParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str) -> None:
    params = stage.read("regression", RegressionParams)
    outcome = stage.read("outcomes", Outcomes).get(scale)
    number = None if isinstance(outcome, YesNo) else outcome
    footage = Footage.load(paths.FEATURES)
    out = paths.predictions(scale) / "regression"
    checkpoint = paths.grader(scale, "gaussian_process")
    kinds = get_args(Kind) if number or footage.signals else ()
    for folder in (out, checkpoint.parent):
        write_json(folder / "methods.json", kinds)
    if not kinds:
        return
    splits = Splits.load(paths.split(scale))
    study = RegressionStudy(splits, footage, pd.read_parquet(paths.VARIABLES).set_index("case"), number, params)
    for kind in kinds:
        splits.run(study.trainer(kind), [0], out / kind)
        write_json(out / kind / "about.json", {"inputs": footage.inputs, "coverage": params.coverage})
    model, _ = study.fit("gaussian_process", splits.folds[0])
    model.save(checkpoint)


if __name__ == "__main__":
    run(main)
