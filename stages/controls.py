"""Fits the two controls that pool every frame's features."""

from pathlib import Path
from typing import get_args

from lapbench.core.files import write_json
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.pooled import Control, fit_pooled, pool
from lapbench.nets.hardware import set_up
from lapbench.study.stage import Stage, run


def enter(splits: Splits, footage: Footage, control: Control) -> None:
    out = Path("work/predictions", splits.scale, "controls", control)
    pooled = {case: pool(footage.clips([case])[0], footage.frames.per_window, control) for case in splits.truth}
    splits.run(lambda fold, _: fit_pooled(pooled, fold, len(splits.grades), control), [0], out)
    write_json(out / "about.json", {})


def main(stage: Stage, scale: str) -> None:
    set_up(stage.run)
    for control in get_args(Control):
        enter(Splits.load(Path(), scale), Footage.load(Path("work/features")), control)


if __name__ == "__main__":
    run(main)
