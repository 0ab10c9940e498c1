"""Trains a YOLO detector on a copy of the labelled frames, since Ultralytics writes into the folder it reads."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lapbench.core.errors import UserError
from lapbench.core.files import write_json
from lapbench.detection import yolo
from lapbench.detection.card import Epoch
from lapbench.detection.examples import Example
from lapbench.detection.settings import YoloParams
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import fetch

# As Ultralytics 8.3 set it when it chose SGD for a long training.
SGD_MOMENTUM = 0.9


def yolo_labels(example: Example) -> str:
    """A line for each box: the tool, then its centre and size as shares of the picture."""
    corners = example.boxes / np.tile(example.size, 2)
    return "".join(
        f"{tool} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
        for tool, (x1, y1, x2, y2) in zip(example.tools, corners, strict=True)
    )


def _export(examples: Sequence[Example], folder: Path) -> None:
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for number, example in enumerate(examples):
        (folder / "images" / f"{number:07d}.jpg").write_bytes(example.jpeg.tobytes())
        (folder / "labels" / f"{number:07d}.txt").write_text(yolo_labels(example))


def _optimiser_settings(params: YoloParams) -> dict[str, Any]:
    """In Ultralytics' words. Its own choice of optimiser, which differs between its versions, ignores the rate."""
    if params.lr is None:
        return {}
    settings = {
        "optimizer": params.optimizer,
        "lr0": params.lr,
        "nbs": params.images_per_step or params.batch,
        "warmup_epochs": params.warmup_epochs,
        "warmup_bias_lr": 0.0,
    }
    return settings | {"momentum": SGD_MOMENTUM} if params.optimizer == "SGD" else settings


def _epoch(trainer: Any) -> Epoch:
    return Epoch(
        epoch=trainer.epoch + 1,
        map50=float(trainer.metrics["metrics/mAP50(B)"]),
        loss=float(sum(trainer.label_loss_items(trainer.tloss).values())),
        val_loss=float(sum(value for name, value in trainer.metrics.items() if name.startswith("val/"))),
    )


def train_yolo(
    architecture: str,
    params: YoloParams,
    examples: Mapping[str, Sequence[Example]],
    tools: Sequence[str],
    hardware: Hardware,
    scratch: Path,
    log: Callable[[Epoch], None],
) -> dict[str, Any]:
    """The checkpoint of the epoch that does best on `examples["val"]`. `log` is told of each epoch."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name).resolve()
        for part in ("train", "val"):
            _export(examples[part], folder / part)
        write_json(folder / "data.yaml", {"path": str(folder), "train": "train", "val": "val", "names": list(tools)})
        trainer = yolo.trainer(
            hardware,
            model=f"{architecture}.yaml",
            pretrained=str(fetch(params.weights).absolute()) if params.weights else False,
            data=str(folder / "data.yaml"),
            project=str(folder),
            **params.model_dump(
                exclude={"weights", "optimizer", "lr", "warmup_epochs", "images_per_step", "min_steps"}
            ),
            **_optimiser_settings(params),
            close_mosaic=min(10, params.epochs // 5),
        )
        trainer.add_callback("on_model_save", lambda running: log(_epoch(running)))
        try:
            trainer.train()
        except FileNotFoundError as error:
            raise UserError(f"params.yaml: detector {architecture} cannot be built ({error})") from None
        checkpoint = torch.load(trainer.best, weights_only=False)
    # Ultralytics' record of the run holds local paths and the Git remote, and checkpoints get passed around.
    checkpoint["train_args"] = checkpoint["model"].args = {"task": "detect", "imgsz": params.imgsz}
    checkpoint.pop("git", None)
    return checkpoint
