"""Varies one of t, k and SCA around the ablations' own base, and scores each value on the validation cases."""

from lapbench.core.files import write_json
from lapbench.core.params import Fraction
from lapbench.difficulty.ablation import ablate
from lapbench.difficulty.settings import Snapshots
from lapbench.study import paths
from lapbench.study.stage import Stage, run
from stages._experiment import experiment_on


def main(stage: Stage, scale: str, axis: str) -> None:
    base = stage.read("ablation.base", Snapshots)
    values = stage.read(f"ablation.values.{axis}", list[int])
    rows = ablate(experiment_on(stage, scale), base, axis, values, stage.read("score.tau", Fraction))
    write_json(paths.ablation_result(scale, axis), rows)


if __name__ == "__main__":
    run(main)
