"""What the stages that train SurgPrOD share."""

from pathlib import Path

from lapbench.difficulty.experiment import Experiment
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.settings import Seeds, TrainParams, TransformerParams
from lapbench.study.stage import Stage


def experiment_on(stage: Stage, scale: str) -> Experiment:
    train = stage.read("train", TrainParams)
    return Experiment(
        Splits.load(Path(), scale),
        Footage.load(Path("work/features"), Path("work/frames") if train.end_to_end else None),
        stage.read("transformer", TransformerParams),
        train,
        stage.read("seeds", Seeds),
        stage.run,
        stage.cache,
    )
