"""Trains either kind of detector, and writes its checkpoint with its card."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.files import copy_file
from lapbench.core.progress import say
from lapbench.detection import network
from lapbench.detection.card import DetectorCard
from lapbench.detection.dino_training import train_transformer
from lapbench.detection.examples import examples
from lapbench.detection.settings import TransformerDetectorParams, YoloParams
from lapbench.detection.yolo_training import train_yolo
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import fetch, write_checkpoint
from lapbench.video.recordings import Recording

# Augmentation zooms in, so the transformer's examples are kept larger than its input.
HEADROOM = 1.25


def train_detector(
    name: str,
    params: YoloParams | TransformerDetectorParams,
    boxes: Mapping[str, pd.DataFrame],
    recordings: Mapping[str, Recording],
    tools: Sequence[str],
    terms: str,
    hardware: Hardware,
    out: Path,
    unfinished: Path,
) -> list[dict[str, float]]:
    """Returns each epoch's mAP50 on `boxes["val"]`. With no epochs, the detector in `weights` is taken as it is."""
    history: list[dict[str, float]] = []
    parent = network.load(fetch(params.weights))[0].card if params.weights else None
    cases = sorted({*boxes["train"]["case"], *boxes["val"]["case"]})
    synthetic = any(recordings[case].is_synthetic() for case in cases)
    if not params.epochs:
        if not params.weights or (parent and parent.synthetic and not synthetic):
            raise UserError(f"params.yaml: with no epochs, detector.{name}.weights must be a detector for this footage")
        copy_file(fetch(params.weights), out)
        return history
    if boxes["train"].empty:
        raise UserError(f"params.yaml: holdout leaves no operation to train on; lower it, or set {name}'s epochs to 0")

    def log(map50: float) -> None:
        history.append({"epoch": len(history) + 1, "map50": map50})
        say(f"{name}: epoch {len(history)} of {params.epochs}, validation mAP50 {map50:.3f}")

    unfinished.parent.mkdir(parents=True, exist_ok=True)
    side = round(params.imgsz * (1 if isinstance(params, YoloParams) else HEADROOM))
    parts = {part: examples(boxes[part], recordings, tools, side) for part in ("train", "val")}
    if isinstance(params, YoloParams):
        backbone, checkpoint = None, train_yolo(name, params, parts, tools, hardware, unfinished.parent, log)
    else:
        backbone, checkpoint = params.backbone, train_transformer(params, parts, tools, hardware, log, unfinished)
    card = DetectorCard(
        synthetic=synthetic,
        backbone=backbone,
        tools=list(tools),
        imgsz=params.imgsz,
        cases=sorted({*cases, *(parent.cases if parent else [])}),
        terms=sorted({terms, *(parent.terms if parent else [])}),
    )
    write_checkpoint(out, checkpoint | {"lapbench": card.model_dump()})
    unfinished.unlink(missing_ok=True)
    return history
