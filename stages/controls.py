"""Fits the two controls that pool every frame's features."""

from typing import get_args

from lapbench.core.files import write_json
from lapbench.difficulty.folds import Fold, Predict, Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.pooled import Control, fit_pooled, pool
from lapbench.difficulty.settings import PooledParams
from lapbench.nets.hardware import set_up
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def enter(splits: Splits, footage: Footage, control: Control, params: PooledParams) -> None:
    out = paths.predictions(splits.scale) / "controls" / control
    pooled = {case: pool(footage.clips([case])[0], footage.frames.per_window, control) for case in splits.truth}

    def train(fold: Fold, seed: int) -> Predict:
        return fit_pooled(pooled, fold, len(splits.grades), control, params, len(footage.signals))

    splits.run(train, [0], out)
    write_json(out / "about.json", {"inputs": footage.inputs})


def main(stage: Stage, scale: str) -> None:
    set_up(stage.run)
    params = stage.read("pooled", PooledParams)
    for control in get_args(Control):
        enter(Splits.load(paths.split(scale)), Footage.load(paths.FEATURES), control, params)


if __name__ == "__main__":
    run(main)
