"""Takes a class that params.yaml names through the same splits as every other method."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import write_json
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.plugins import Plugin
from lapbench.difficulty.settings import PluginParams, Seeds
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str, name: str) -> None:
    splits, out = Splits.load(Path(), scale), Path("work/predictions", scale, "plugins", name)
    frames, tokens = Footage.load(Path("work/features"), Path("work/frames")), Footage.load(Path("work/features"))
    variables = pd.read_parquet("work/data/variables.parquet").set_index("case").to_dict("index")
    plugin = Plugin(stage.read(f"plugin.{name}", PluginParams), splits.grades, frames, tokens, variables)
    splits.run(plugin.train, stage.read("seeds", Seeds), out)
    write_json(out / "about.json", {})


if __name__ == "__main__":
    run(main)
