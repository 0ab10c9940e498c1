"""Trains the evidence model on one scale, and writes its predictions."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import copy_file, write_json
from lapbench.core.stage import Stage, run
from lapbench.difficulty.evidence import Accumulator
from lapbench.difficulty.evidence_training import fit_evidence, predictor
from lapbench.difficulty.folds import Fold, Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.settings import EvidenceParams, Seeds
from lapbench.nets.hardware import set_up


def main(stage: Stage, scale: str) -> None:
    set_up(stage.run)
    params, seeds = stage.read("evidence", EvidenceParams), stage.read("seeds", Seeds)
    splits, footage = Splits.load(Path(), scale), Footage.load(Path("work/features"))
    variables = pd.read_parquet("work/data/variables.parquet").set_index("case")

    def checkpoint(fold: Fold, seed: int) -> Path:
        key = (params, splits.grades, seed, footage.seen_in(fold), variables.to_csv())
        return stage.cache.get(
            key, ".pt", lambda path: fit_evidence(params, footage, variables, splits.grades, fold, seed).save(path)
        )

    out = Path("work/predictions", scale, "evidence")
    splits.run(lambda *which: predictor(Accumulator.load(checkpoint(*which)), footage, variables), seeds, out)
    write_json(out / "about.json", {"variables": len(variables.columns)})
    copy_file(checkpoint(splits.folds[0], seeds[0]), Path("models/difficulty", scale, "evidence.pt"))


if __name__ == "__main__":
    run(main)
