"""What the train and ablate stages share."""

from pathlib import Path

import pandas as pd

from lapbench.core.stage import Stage
from lapbench.difficulty.experiment import Experiment
from lapbench.difficulty.settings import TrainParams, TransformerParams
from lapbench.nets.hardware import set_up


def experiment_on(stage: Stage, scale: str) -> Experiment:
    return Experiment(
        pd.read_parquet(f"work/splits/{scale}.parquet"),
        Path("work/frames"),
        Path("work/features"),
        stage.read("transformer", TransformerParams),
        stage.read("train", TrainParams),
        set_up(stage.run),
        stage.cache,
    )
