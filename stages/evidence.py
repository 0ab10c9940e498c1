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
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str) -> None:
    params, seeds = stage.read("evidence", EvidenceParams), stage.read("seeds", Seeds)
    splits, footage = Splits.load(Path(), scale), Footage.load(Path("work/features"))
    variables = pd.read_parquet("work/data/variables.parquet").set_index("case")

    def fit(cell: tuple[Fold, int], path: Path, own: RunParams) -> None:
        set_up(own)
        fit_evidence(params, footage, variables, splits.grades, *cell).save(path)

    keys = {
        (fold, seed): (params, splits.grades, seed, footage.seen_in(fold), variables.to_csv())
        for fold, seed in product(splits.folds, seeds)
    }
    paths = fill_cache(stage.cache, keys, ".pt", fit, stage.run, f"Training on {scale}", training=True)
    out = Path("work/predictions", scale, "evidence")
    set_up(stage.run.alone(1))
    splits.run(lambda *cell: predictor(Accumulator.load(paths[cell]), footage, variables), seeds, out)
    write_json(out / "about.json", {"variables": len(variables.columns)})
    copy_file(paths[splits.folds[0], seeds[0]], Path("models/difficulty", scale, "evidence.pt"))


if __name__ == "__main__":
    run(main)
