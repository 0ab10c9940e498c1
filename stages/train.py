"""Trains SurgPrOD's variants on one scale, and writes their predictions."""

from pydantic import PositiveFloat, PositiveInt

from lapbench.core.errors import UserError
from lapbench.core.files import copy_file
from lapbench.difficulty.experiment import Design, Means
from lapbench.difficulty.settings import ModelParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run
from stages._experiment import experiment_on


def main(stage: Stage, scale: str) -> None:
    model = stage.read("model", ModelParams)
    sca_blocks = stage.read(f"sca_blocks.{scale}", PositiveInt)
    experiment = experiment_on(stage, scale)
    if experiment.train.end_to_end and "matched" in model.variants:
        raise UserError(
            "params.yaml: with train.end_to_end, take matched out of model.variants: it needs fixed features"
        )
    means = Means(
        components=stage.read("evidence.components", PositiveInt),
        members=stage.read("evidence.members", PositiveInt),
        temperature_prior=stage.read("evidence.temperature_prior", PositiveFloat),
    )
    rows = {}
    for variant in model.variants:
        design = Design(model.snapshots(variant, sca_blocks), means if variant == "matched" else None)
        rows[paths.predictions(scale) / "surgprod" / variant] = design
    for out, checkpoint in experiment.enter(rows).items():
        copy_file(checkpoint, paths.grader(scale, out.name))


if __name__ == "__main__":
    run(main)
