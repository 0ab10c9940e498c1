"""Trains the evidence model on one scale, and writes its predictions."""

from itertools import product
from pathlib import Path

import pandas as pd

from lapbench.core.files import copy_file, write_json
from lapbench.core.params import RunParams
from lapbench.core.workers import fill_cache
from lapbench.difficulty.evidence import Accumulator
from lapbench.difficulty.evidence_training import fit_evidence, predictor
from lapbench.difficulty.folds import Fold, Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.settings import EvidenceParams, Seeds
from lapbench.nets.hardware import set_up
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str) -> None:
    params = stage.read("evidence", EvidenceParams)
    seeds = stage.read("seeds", Seeds)
    splits = Splits.load(paths.split(scale))
    footage = Footage.load(paths.FEATURES)
    variables = pd.read_parquet(paths.VARIABLES).set_index("case")

    def fit(training: tuple[Fold, int], path: Path, task_run: RunParams) -> None:
        set_up(task_run)
        fit_evidence(params, footage, variables, splits.grades, *training).save(path)

    keys = {
        (fold, seed): (params, splits.grades, seed, footage.for_card, footage.seen_in(fold), variables.to_csv())
        for fold, seed in product(splits.folds, seeds)
    }
    models = fill_cache(stage.cache, keys, ".pt", fit, stage.run, f"Training on {scale}", training=True)
    out = paths.predictions(scale) / "evidence"
    set_up(stage.run.alone(1))
    splits.run(lambda fold, seed: predictor(Accumulator.load(models[fold, seed]), footage, variables), seeds, out)
    about = {"variables": len(variables.columns), "inputs": footage.inputs, "window_s": footage.frames.window_s}
    write_json(out / "about.json", about)
    copy_file(models[splits.folds[0], seeds[0]], paths.grader(scale, "evidence"))


if __name__ == "__main__":
    run(main)
