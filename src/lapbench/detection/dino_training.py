"""Fine-tunes the transformer detector. Ultralytics' trainer pads frames to squares, which nearly doubles the work."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from timm.utils import ModelEmaV3
from torch import Tensor
from torchvision.ops import box_convert

from lapbench.core.errors import UserError
from lapbench.core.progress import progress
from lapbench.data.boxes import BOX
from lapbench.detection.augment import augment
from lapbench.detection.dino import TransformerDetector
from lapbench.detection.examples import Example
from lapbench.detection.layout import LOWEST_SCORE
from lapbench.detection.network import Maps
from lapbench.detection.scoring import score_boxes
from lapbench.detection.settings import AugmentParams, TransformerDetectorParams
from lapbench.nets.hardware import Hardware
from lapbench.nets.registry import look_up
from lapbench.nets.weights import fetch, load_pretrained, read_checkpoint, write_checkpoint

WEIGHT_DECAY, WARM_UP, LAYER_DECAY, MOST_GRADIENT = 0.05, 0.05, 0.85, 10.0
VALIDATION_IOU = 0.5
# The running average of the weights spans about this share of the training.
AVERAGE_OVER = 0.1


def _groups(model: TransformerDetector, params: TransformerDetectorParams) -> list[dict[str, object]]:
    """The neck and head learn fastest. The backbone's last blocks follow, each more slowly than the one above."""
    model.backbone.requires_grad_(False)
    groups = [{"params": [each for each in model.parameters() if each.requires_grad], "lr": params.lr}]
    for depth, block in enumerate(model.backbone.blocks[::-1][: params.tuned_blocks]):
        groups.append(
            {"params": list(block.requires_grad_().parameters()), "lr": params.backbone_lr * LAYER_DECAY**depth}
        )
    return groups


def _chances(examples: Sequence[Example]) -> np.ndarray:
    """Frames with a rare tool are drawn more often, by the square root of its rarity."""
    counts = np.bincount(np.concatenate([example.tools for example in examples]), minlength=1)
    weights = np.array([counts[example.tools].min(initial=max(counts.max(), 1)) for example in examples]) ** -0.5
    return weights / weights.sum()


def _batch(
    examples: Sequence[Example], canvas: tuple[int, int], params: AugmentParams, rng: np.random.Generator
) -> tuple[Tensor, dict[str, Tensor]]:
    """Augmented images, and their labels as Ultralytics' loss takes them."""
    images, rows = [], []
    for at, example in enumerate(examples):
        image, boxes, kept = augment(example.image, example.boxes, canvas, params, rng)
        images.append(image)
        rows.append(np.column_stack([np.full(len(boxes), at), example.tools, boxes / np.tile(canvas, 2)])[kept])
    truth = torch.tensor(np.concatenate(rows), dtype=torch.float32)
    labels = {"batch_idx": truth[:, 0], "cls": truth[:, 1], "bboxes": box_convert(truth[:, 2:], "xyxy", "cxcywh")}
    return torch.from_numpy(np.stack(images)), labels


def _map50(model: TransformerDetector, examples: Sequence[Example], side: int, hardware: Hardware) -> float:
    def table(boxes: Sequence[np.ndarray]) -> pd.DataFrame:
        rows = [pd.DataFrame(each, columns=[*BOX, "score", "tool"]).reindex(range(max(len(each), 1))) for each in boxes]
        frames = pd.concat(rows, keys=range(len(rows)), names=["frame", None]).reset_index(0)
        return frames.assign(case="", time_s=0, width=0, height=0)

    images = (each.image for each in examples)
    found = list(Maps(model, model.head).boxes(images, model.layout, side, LOWEST_SCORE, VALIDATION_IOU, hardware))
    truth = [np.column_stack([each.boxes, np.ones(len(each.boxes)), each.tools]) for each in examples]
    return score_boxes(table(truth), table(found))["map50"] or 0.0


def _starting_point(params: TransformerDetectorParams, tools: Sequence[str]) -> TransformerDetector:
    torch.manual_seed(params.seed)
    model = TransformerDetector(params.backbone, len(tools))
    if params.weights is None:
        load_pretrained(model.backbone, fetch(params.backbone_weights or str(look_up(params.backbone).source)))
        return model
    saved = read_checkpoint(fetch(params.weights))
    if saved["lapbench"]["backbone"] != params.backbone:
        raise UserError(f"{params.weights}: is not a detector on the backbone {params.backbone}")
    # Other tools need a classifier of their own.
    fresh = {key: value for key, value in model.state_dict().items() if key.startswith("head.cv3")}
    model.load_state_dict(saved["state"] | ({} if saved["lapbench"]["tools"] == list(tools) else fresh))
    return model


def train_transformer(
    params: TransformerDetectorParams,
    examples: Mapping[str, Sequence[Example]],
    tools: Sequence[str],
    hardware: Hardware,
    log: Callable[[float], None],
    unfinished: Path,
) -> dict[str, Any]:
    """The running average of the weights after the last epoch: validation is too small to pick an epoch by.

    Each epoch is saved to `unfinished`, and a run that finds that file goes on from it to the same result.
    """
    model, train = _starting_point(params, tools).to(hardware.device), examples["train"]
    canvas = model.layout.canvas(params.imgsz, np.median([each.size for each in train], axis=0).tolist())
    chances = _chances(train)
    optimiser = torch.optim.AdamW(_groups(model, params), weight_decay=WEIGHT_DECAY, fused=True)
    rates, steps = [group["lr"] for group in optimiser.param_groups], -(-len(train) // params.batch)
    total, criterion = steps * params.epochs, model.criterion()
    average = ModelEmaV3(model, decay=1 - 1 / (1 + AVERAGE_OVER * total))
    parts: dict[str, Any] = {"model": model, "average": average, "optimiser": optimiser}
    scores: list[float] = []
    if unfinished.exists():
        saved = read_checkpoint(unfinished)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        for score in (scores := saved["scores"]):
            log(score)
    for epoch in range(len(scores), params.epochs):
        rng = np.random.default_rng([params.seed, epoch])
        for step in progress(range(epoch * steps, (epoch + 1) * steps), f"Epoch {epoch + 1}"):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min((step + 1) / (WARM_UP * total), 1.02 - step / total, 1)
            drawn = [train[at] for at in rng.choice(len(train), params.batch, p=chances)]
            images, labels = _batch(drawn, canvas, params.augment, rng)
            optimiser.zero_grad()
            (criterion(model.train()(images, hardware), labels)[0].sum() / params.batch).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), MOST_GRADIENT)
            optimiser.step()
            average.update(model, step)
        scores.append(_map50(average.module, examples["val"], params.imgsz, hardware))
        write_checkpoint(unfinished, {name: part.state_dict() for name, part in parts.items()} | {"scores": scores})
        log(scores[-1])
    return {"state": average.module.state_dict()}
