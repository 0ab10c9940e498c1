"""Scores every method's predictions on one scale, beside the controls and the raters."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import read_json, write_json
from lapbench.core.params import Fraction, Names
from lapbench.difficulty.comparison import Comparison
from lapbench.difficulty.folds import Splits
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str) -> None:
    folder, variants = Path("work/predictions", scale), stage.read("model.variants", Names)
    entries = {name: folder / "controls" / name for name in ("linear", "max_pool")}
    entries |= {f"baseline:{name}": folder / "baselines" / name for name in stage.read("baselines", Names)}
    entries |= {name: folder / "surgprod" / name for name in variants} | {"evidence": folder / "evidence"}
    entries |= {f"plugin:{name}": folder / "plugins" / name for name in stage.read("plugins", Names)}
    entries |= {f"file:{name}": folder / "files" / name for name in stage.read("submissions", Names)}
    for phantom in stage.read("phantoms", Names):
        entries["oracle"] = folder / "oracles" / phantom
    ratings = pd.read_parquet("work/data/ratings.parquet", filters=[("scale", "==", scale)])
    comparison = Comparison(
        Splits.load(Path(), scale), ratings, entries, variants[-1], stage.read("score.tau", Fraction)
    )
    short = read_json(Path("work/short_cases.json"))
    write_json(Path("results/difficulty", f"{scale}.json"), comparison.run() | {"short_cases": short})


if __name__ == "__main__":
    run(main)
