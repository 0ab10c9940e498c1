"""Trains SurgPrOD's variants on one scale, and writes their predictions."""

import shutil
from pathlib import Path

from pydantic import PositiveInt

from lapbench.core.files import atomic, write_json, write_text
from lapbench.core.stage import Stage, run
from lapbench.data.tables import to_csv
from lapbench.difficulty.settings import ModelParams
from lapbench.nets.weights import read_checkpoint
from stages._experiment import experiment_on


def main(stage: Stage, scale: str) -> None:
    model, sca_blocks = stage.read("model", ModelParams), stage.read(f"sca_blocks.{scale}", PositiveInt)
    experiment, histories = experiment_on(stage, scale), {}
    for variant in model.variants:
        checkpoint = experiment.checkpoint(model.snapshots(variant, sca_blocks), f"Training {variant} on {scale}")
        histories[variant] = read_checkpoint(checkpoint)["history"]
        with atomic(Path("models/difficulty", scale, f"{variant}.pt")) as path:
            shutil.copyfile(checkpoint, path)
        for part in ("val", "test"):
            table = experiment.predict(checkpoint, part).to_table().assign(scale=scale)
            write_text(Path("work/predictions", scale, f"{variant}_{part}.csv"), to_csv(table))
    write_json(Path("results/training", f"{scale}.json"), histories)


if __name__ == "__main__":
    run(main)
