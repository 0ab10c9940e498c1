"""Trains any kind of detector, sets its threshold, and writes its checkpoint with its card."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from lapbench.core.errors import UserError
from lapbench.core.files import copy_file
from lapbench.core.progress import progress, say
from lapbench.detection import network
from lapbench.detection.card import DetectorCard, Epoch, OperatingPoint
from lapbench.detection.dino_training import train_transformer
from lapbench.detection.examples import Example, with_boxes
from lapbench.detection.labelled import LabelledCase
from lapbench.detection.layout import CONFIDENT
from lapbench.detection.settings import DetectorParams, TransformerDetectorParams, YoloParams
from lapbench.detection.validation import Validation, shift_scores
from lapbench.detection.yolo_training import train_yolo
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import fetch, write_checkpoint

# Augmentation zooms in, so the transformer's examples are kept larger than its input.
HEADROOM = 1.25


@dataclass(frozen=True)
class Job:
    """What any kind of detector is trained from."""

    name: str
    train: list[Example]
    val: list[Example]
    tools: Sequence[str]
    hardware: Hardware
    unfinished: Path
    """Where a training that can be resumed keeps its state."""
    log: Callable[[Epoch], None]


@dataclass(frozen=True)
class Trained:
    """A network as its trainer leaves it."""

    checkpoint: dict[str, Any]
    """All of the file but its card. It shares its tensors with `score_branches`."""
    score_branches: nn.ModuleList
    """The layers of its detection head that name the tools."""
    backbone: str | None = None
    masks: bool = False


def _transformer(job: Job, params: TransformerDetectorParams) -> Trained:
    model = train_transformer(params, job.train, job.val, job.tools, job.hardware, job.log, job.unfinished)
    return Trained({"state": model.state_dict()}, model.head.cv3, params.backbone, model.mask_head is not None)


def _yolo(job: Job, params: YoloParams) -> Trained:
    train = list(with_boxes(job.train))
    repeats = max(1, int(np.ceil(params.min_steps * params.batch / (params.epochs * len(train)))))
    examples = {"train": train * repeats, "val": list(with_boxes(job.val))}
    checkpoint = train_yolo(job.name, params, examples, job.tools, job.hardware, job.unfinished.parent, job.log)
    return Trained(checkpoint, checkpoint["model"].model[-1].cv3)


# For each class of params, its trainer and how much larger than its input it wants the examples.
TRAINERS: dict[type[DetectorParams], tuple[Callable[[Job, Any], Trained], float]] = {
    TransformerDetectorParams: (_transformer, HEADROOM),
    YoloParams: (_yolo, 1.0),
}


def _examples(cases: Sequence[LabelledCase], tools: Sequence[str], side: int) -> list[Example]:
    return [
        frame.example(tools, side) for case in progress(cases, "Reading labelled frames") for frame in case.frames()
    ]


def _set_threshold(trained: Trained, card: DetectorCard, job: Job) -> OperatingPoint | None:
    """Shifts the scores of `trained`. It is validated as it will be loaded, through a file."""
    trial = job.unfinished.with_name(f"{job.unfinished.stem}-trial.pt")
    write_checkpoint(trial, trained.checkpoint | {"lapbench": card.model_dump()})
    description, maps = network.load(trial)
    trial.unlink()
    if description.layout is None:
        return None
    point = Validation.of(maps, description.layout, job.val, card.imgsz, job.hardware).operating_point()
    if point is None:
        say(f"{job.name}: finds no instrument in the validation cases. Label more frames, or train for longer.")
        return None
    shift_scores(trained.score_branches, point)
    say(
        f"{job.name}: at score {CONFIDENT}, validation precision is {point.precision:.2f} and recall {point.recall:.2f}"
    )
    return point


def train_detector(
    name: str,
    params: DetectorParams,
    train: Sequence[LabelledCase],
    val: Sequence[LabelledCase],
    tools: Sequence[str],
    hardware: Hardware,
    out: Path,
    unfinished: Path,
) -> list[Epoch]:
    """Writes the checkpoint to `out`, and returns the history. With no epochs, `params.weights` is taken as it is."""
    parent = network.load(fetch(params.weights))[0].card if params.weights else None
    cases = [*train, *val]
    synthetic = any(case.recording.is_synthetic() for case in cases)
    if not params.epochs:
        if not params.weights or (parent and parent.synthetic and not synthetic):
            raise UserError(f"params.yaml: with no epochs, detector.{name}.weights must be a detector for this footage")
        copy_file(fetch(params.weights), out)
        return []
    if all(case.boxes.empty for case in train):
        raise UserError(
            f"params.yaml: holdout leaves no operation with boxes to train on; lower it, or set {name}'s epochs to 0"
        )
    history: list[Epoch] = []

    def log(epoch: Epoch) -> None:
        history.append(epoch)
        masks = "" if epoch.dice is None else f", Dice {epoch.dice:.3f}"
        say(f"{name}: epoch {epoch.epoch} of {params.epochs}, validation mAP50 {epoch.map50:.3f}{masks}")

    trainer, headroom = TRAINERS[type(params)]
    side = round(params.imgsz * headroom)
    unfinished.parent.mkdir(parents=True, exist_ok=True)
    job = Job(name, _examples(train, tools, side), _examples(val, tools, side), tools, hardware, unfinished, log)
    trained = trainer(job, params)
    card = DetectorCard(
        synthetic=synthetic,
        backbone=trained.backbone,
        tools=list(tools),
        imgsz=params.imgsz,
        cases=sorted({*(case.operation for case in cases), *(parent.cases if parent else [])}),
        terms=sorted({*(case.terms for case in cases), *(parent.terms if parent else [])}),
        masks=trained.masks,
    )
    card = card.model_copy(update={"operating_point": _set_threshold(trained, card, job)})
    write_checkpoint(out, trained.checkpoint | {"lapbench": card.model_dump()})
    unfinished.unlink(missing_ok=True)
    return history
