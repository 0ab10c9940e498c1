"""A random search for GL-SCA or the evidence model, on phantoms that no figure is reported from.

    python benchmarks/tune_difficulty.py gl_sca|evidence TRIALS STUDY...

Each study needs 200 cases and `dvc repro features`. A model trains on 60 cases, as in a fold of a study of 100,
validates on 20 and is scored on the other 120. Trial 0 is the setting in params.yaml. The lowest mean log loss wins.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lapbench.core.files import Cache
from lapbench.core.params import Params, RunParams
from lapbench.data.splits import SplitParams, stratified_split
from lapbench.data.votes import vote
from lapbench.difficulty import metrics
from lapbench.difficulty.evidence_training import fit_evidence, predictor
from lapbench.difficulty.experiment import Design, Experiment
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.settings import EvidenceParams, ModelParams, TrainParams, TransformerParams
from lapbench.nets.hardware import set_up
from lapbench.study.template import TEMPLATE

PARAMS = Params.load(TEMPLATE / "params.yaml")
SHARED: dict[str, list[Any]] = {"components": [16, 32, 64, 96, 128], "patient_shift": [0.75, 1.0, 1.5]}
SPACES: dict[str, dict[str, list[Any]]] = {
    "gl_sca": {
        "lr": [0.001, 0.002, 0.004],
        "weight_decay": [0.05, 0.3, 1.0],
        "windows_per_case": [6, 9],
        "width": [16, 32],
        "dropout": [0.0, 0.1, 0.3],
    },
    "evidence": {
        "lr": [0.01, 0.02, 0.04],
        "penalty": [0.005, 0.01, 0.02],
        "steps": [150, 225],
        "width": [8, 16],
        "cues": [1, 3, 8],
        "average_frames": [3, 5],
    },
}


def changed(section: str, kind: Any, changes: dict[str, Any]) -> Any:
    return kind(**PARAMS.values[section] | {key: value for key, value in changes.items() if key in kind.model_fields})


def splits_of(study: Path, scale: str) -> Splits:
    votes = vote(pd.read_parquet(study / "work/data/ratings.parquet").query("scale == @scale"))
    params = changed("split", SplitParams, {"val": 0.1, "test": 0.6, "min_cases": 10})
    return Splits(scale, stratified_split(votes.assign(key=votes["case"], group=votes["case"]), params, scale, {}))


def score(method: str, changes: dict[str, Any], footage: Footage, splits: Splits) -> metrics.Scores:
    run, fold = PARAMS.read("run", RunParams), splits.folds[0]
    set_up(run)
    with tempfile.TemporaryDirectory() as scratch:
        if method == "evidence":
            params, none = changed("evidence", EvidenceParams, changes), pd.DataFrame(index=list(splits.truth))
            predict = predictor(fit_evidence(params, footage, none, splits.grades, fold, 0), footage, none)
        else:
            settings = changed("transformer", TransformerParams, changes), changed("train", TrainParams, changes)
            shape = PARAMS.read("model", ModelParams).snapshots("gl_sca", PARAMS.values["sca_blocks"][splits.scale])
            experiment = Experiment(splits, footage, *settings, [0], run, Cache(Path(scratch), ""))
            predict = experiment.predictor(*experiment.checkpoints([Design(shape)], [fold]).values())
        return metrics.score(fold.ranks["test"], predict(fold.cases["test"]), PARAMS.values["score"]["tau"])


def main(method: str, trials: int, studies: list[Path]) -> None:
    scales, rng = PARAMS.values["scales"], np.random.default_rng(0)
    tasks = [(Footage.load(study / "work/features"), splits_of(study, scale)) for study in studies for scale in scales]
    for trial in range(trials):
        changes = {key: values[rng.integers(len(values))] for key, values in (SHARED | SPACES[method]).items() if trial}
        mean = metrics.mean_scores([score(method, changes, *task) for task in tasks])
        print(trial, f"log loss {mean['log_loss']:.3f} QWK {mean['qwk']:.3f}", changes, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
