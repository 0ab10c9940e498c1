"""Varies one of t, k and SCA around the ablations' own base, and scores each value on the validation cases."""

from pathlib import Path

from lapbench.core.files import write_json
from lapbench.core.params import Fraction
from lapbench.difficulty import metrics
from lapbench.difficulty.settings import Snapshots, ablation_cells
from lapbench.study.stage import Stage, run
from stages._experiment import experiment_on


def main(stage: Stage, scale: str, axis: str) -> None:
    base, tau = stage.read("ablation.base", Snapshots), stage.read("score.tau", Fraction)
    experiment, rows = experiment_on(stage, scale), []
    fold = experiment.splits.folds[0]
    cells = ablation_cells(base, axis, stage.read(f"ablation.values.{axis}", list[int]))
    paths = experiment.checkpoints(cells.values(), [fold])
    for value, snapshots in cells.items():
        models = (experiment.predictor(paths[snapshots, fold, seed]) for seed in experiment.seeds)
        scores = [metrics.score(fold.ranks["val"], predict(fold.cases["val"]), tau) for predict in models]
        rows.append({"value": value, "tau": tau, **metrics.mean_scores(scores)})
    write_json(Path("results/ablations", f"{scale}-{axis}.json"), rows)


if __name__ == "__main__":
    run(main)
