"""Trains SurgPrOD's variants on one scale, and writes their predictions."""

from pathlib import Path

from pydantic import PositiveInt

from lapbench.core.files import copy_file
from lapbench.difficulty.settings import ModelParams
from lapbench.study.stage import Stage, run
from stages._experiment import experiment_on


def main(stage: Stage, scale: str) -> None:
    model, sca_blocks = stage.read("model", ModelParams), stage.read(f"sca_blocks.{scale}", PositiveInt)
    folder = Path("work/predictions", scale, "surgprod")
    rows = {folder / variant: model.snapshots(variant, sca_blocks) for variant in model.variants}
    for out, checkpoint in experiment_on(stage, scale).enter(rows).items():
        copy_file(checkpoint, Path("models/difficulty", scale, "surgprod", f"{out.name}.pt"))


if __name__ == "__main__":
    run(main)
