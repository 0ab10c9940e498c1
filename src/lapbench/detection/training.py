"""Trains a YOLO detector on a copy of the labelled frames, since Ultralytics writes into the folder it reads."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image

from lapbench.core.errors import UserError
from lapbench.core.files import atomic, write_json
from lapbench.core.progress import progress, say
from lapbench.data.boxes import BOX, present
from lapbench.detection import yolo
from lapbench.detection.settings import DetectorParams
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import fetch
from lapbench.video.recordings import Recording

FORMAT_VERSION = 1


def yolo_labels(rows: pd.DataFrame, tools: Sequence[str]) -> str:
    """One frame's boxes as YOLO text. Boxes are cut to the frame: Ultralytics drops an image with one outside it."""
    rows = present(rows)
    corners = (rows[BOX].to_numpy() / np.tile(rows[["width", "height"]].to_numpy(), 2)).clip(0, 1)
    return "".join(
        f"{tools.index(tool)} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
        for tool, (x1, y1, x2, y2) in zip(rows["tool"], corners, strict=True)
        if x2 > x1 and y2 > y1
    )


def _export(
    boxes: pd.DataFrame, recordings: Mapping[str, Recording], tools: Sequence[str], side: int, folder: Path
) -> None:
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for number, (case, rows) in enumerate(progress(boxes.groupby("case"), "Copying labelled frames")):
        by_frame = rows.groupby("frame")
        for frame in recordings[case].frames_at(by_frame.groups):
            image, name = Image.fromarray(frame.image), f"{number:05d}_{frame.index:07d}"
            image.thumbnail((side, side), Image.Resampling.BILINEAR)
            image.save(folder / "images" / f"{name}.jpg", quality=95, subsampling=0)
            (folder / "labels" / f"{name}.txt").write_text(yolo_labels(by_frame.get_group(frame.index), tools))


def train_detector(
    architecture: str,
    params: DetectorParams,
    boxes: Mapping[str, pd.DataFrame],
    recordings: Mapping[str, Recording],
    tools: Sequence[str],
    hardware: Hardware,
    out: Path,
) -> list[dict[str, float]]:
    """Saves the epoch that does best on `boxes["val"]`, and returns each epoch's mAP50 there."""
    history: dict[int, float] = {}

    def log(trainer: Any) -> None:
        history[trainer.epoch + 1] = float(trainer.metrics["metrics/mAP50(B)"])
        say(f"{architecture}: epoch {len(history)} of {params.epochs}, validation mAP50 {history[len(history)]:.3f}")

    optimiser = {} if params.lr is None else {"optimizer": "AdamW", "lr0": params.lr, "nbs": params.batch}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        folder = Path(scratch).resolve()
        for part in ("train", "val"):
            _export(boxes[part], recordings, tools, params.imgsz, folder / part)
        write_json(folder / "data.yaml", {"path": str(folder), "train": "train", "val": "val", "names": list(tools)})
        trainer = yolo.trainer(
            hardware,
            model=f"{architecture}.yaml",
            pretrained=str(fetch(params.weights).resolve()) if params.weights else False,
            data=str(folder / "data.yaml"),
            project=str(folder),
            **params.model_dump(exclude={"weights", "lr"}),
            **optimiser,
            **({"warmup_bias_lr": 0.0, "warmup_epochs": 1.0} if optimiser else {}),
            close_mosaic=min(10, params.epochs // 5),
        )
        trainer.add_callback("on_model_save", log)
        try:
            trainer.train()
        except FileNotFoundError as error:
            raise UserError(f"params.yaml: detector {architecture} cannot be built ({error})") from None
        checkpoint = torch.load(trainer.best, weights_only=False)
    cases = sorted({*boxes["train"]["case"], *boxes["val"]["case"]})
    card = {"version": FORMAT_VERSION, "synthetic": any(recordings[case].is_synthetic() for case in cases)}
    # Ultralytics' record of the run holds local paths and the Git remote, and checkpoints get passed around.
    checkpoint["train_args"] = {"task": "detect", "imgsz": params.imgsz}
    checkpoint["model"].args = checkpoint["train_args"]
    checkpoint.pop("git", None)
    with atomic(out) as partial:
        torch.save(checkpoint | {"lapbench": card | {"cases": cases}}, partial)
    return [{"epoch": epoch, "map50": value} for epoch, value in history.items()]
