"""Takes another group's class through the study's splits."""

import pandas as pd

from lapbench.core.files import write_json
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.plugins import Plugin
from lapbench.difficulty.settings import PluginParams, Seeds
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str, name: str) -> None:
    splits = Splits.load(paths.split(scale))
    footage = Footage.load(paths.FEATURES)
    variables = pd.read_parquet(paths.VARIABLES).set_index("case").to_dict("index")
    plugin = Plugin(stage.read(f"plugin.{name}", PluginParams), splits.grades, paths.FRAMES, footage, variables)
    out = paths.predictions(scale) / "plugins" / name
    splits.run(plugin.train, stage.read("seeds", Seeds), out)
    write_json(out / "about.json", {"inputs": footage.inputs})


if __name__ == "__main__":
    run(main)
