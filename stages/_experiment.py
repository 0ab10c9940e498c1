"""What the stages that train SurgPrOD share."""

from lapbench.core.errors import UserError
from lapbench.core.files import Cache, digest_files
from lapbench.difficulty.experiment import Experiment
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.settings import Seeds, TrainParams, TransformerParams
from lapbench.study import paths
from lapbench.study.stage import Stage


def experiment_on(stage: Stage, scale: str) -> Experiment:
    """One scale's splits and clips, with the study's settings for training."""
    train = stage.read("train", TrainParams)
    footage = Footage.load(paths.FEATURES)
    if train.end_to_end:
        if not footage.frame_channels:
            raise UserError("params.yaml: train.end_to_end needs frames, and this study takes only activity")
        footage = footage.as_frames(paths.FRAMES)
    transformer = stage.read("transformer", TransformerParams)
    seeds = stage.read("seeds", Seeds)
    # The train stage's fingerprint covers all the training code, so an ablation finds the models that it has made.
    cache = Cache(stage.cache.folder, digest_files([paths.fingerprint("train")]))
    return Experiment(Splits.load(paths.split(scale)), footage, transformer, train, seeds, stage.run, cache)
