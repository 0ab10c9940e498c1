"""Scores every method's predictions on one scale, beside the controls and the raters."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd

from lapbench.core.files import read_json, write_json
from lapbench.core.params import Names
from lapbench.data.outcomes import Outcomes, described
from lapbench.difficulty.comparison import Comparison
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.phases import phase_lengths
from lapbench.difficulty.raters import rater_agreement
from lapbench.difficulty.settings import ScoreParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def method_folders(stage: Stage, folder: Path) -> dict[str, Path]:
    entries = {name: folder / "controls" / name for name in ("linear", "max_pool")}
    entries |= {name: folder / "regression" / name for name in read_json(folder / "regression" / "methods.json")}
    entries |= {f"baseline:{name}": folder / "baselines" / name for name in stage.read("baselines", Names)}
    entries |= {name: folder / "surgprod" / name for name in stage.read("model.variants", Names)}
    entries["evidence"] = folder / "evidence"
    entries |= {f"plugin:{name}": folder / "plugins" / name for name in stage.read("plugins", Names)}
    entries |= {f"file:{name}": folder / "files" / name for name in stage.read("submissions", Names)}
    for phantom in stage.read("phantoms", Names):
        if (folder / "oracles" / phantom / "test.csv").exists():
            entries["oracle"] = folder / "oracles" / phantom
    return entries


def main(stage: Stage, scale: str) -> None:
    splits = Splits.load(paths.split(scale))
    ratings = pd.read_parquet(paths.RATINGS, filters=[("scale", "==", scale)])
    headline = stage.read("model.variants", Names)[-1]
    entries = method_folders(stage, paths.predictions(scale))
    comparison = Comparison(splits, ratings, entries, headline, stage.read("score", ScoreParams))
    raters = rater_agreement(ratings, pd.read_parquet(paths.votes(scale)))
    phases = phase_lengths(pd.read_parquet(paths.PHASE_LENGTHS), splits.truth)
    facts = {
        "inputs": comparison.about["evidence"]["inputs"],
        "window_s": comparison.about["evidence"]["window_s"],
        "outcome": described(stage.read("outcomes", Outcomes).get(scale), splits.single),
        "raters": raters and asdict(raters),
        "phases": [asdict(phase) for phase in phases],
        "short_cases": read_json(paths.SHORT_CASES),
    }
    write_json(paths.difficulty_result(scale), comparison.run() | facts)


if __name__ == "__main__":
    run(main)
