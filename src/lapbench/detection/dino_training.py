"""Fine-tunes the transformer detector. Ultralytics' trainer pads frames to squares, which nearly doubles the work."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from timm.utils import ModelEmaV3

from lapbench.core.errors import UserError
from lapbench.core.progress import progress
from lapbench.detection.batches import Sampler
from lapbench.detection.card import Epoch
from lapbench.detection.dino import TransformerDetector
from lapbench.detection.examples import Example, encode_mask, with_boxes
from lapbench.detection.losses import MixedLoss
from lapbench.detection.network import Maps
from lapbench.detection.settings import TransformerDetectorParams
from lapbench.detection.validation import Validation
from lapbench.nets.hardware import Hardware
from lapbench.nets.registry import look_up
from lapbench.nets.resuming import Resumable
from lapbench.nets.weights import fetch, load_pretrained, read_checkpoint


def _optimiser(model: TransformerDetector, loss: MixedLoss, params: TransformerDetectorParams) -> torch.optim.Optimizer:
    """The neck and heads learn fastest. The backbone's last blocks follow, each more slowly than the one above."""
    model.backbone.requires_grad_(False)
    heads = [weights for weights in (*model.parameters(), *loss.parameters()) if weights.requires_grad]
    groups = [{"params": heads, "lr": params.lr}]
    for depth, block in enumerate(model.backbone.blocks[::-1][: params.tuned_blocks]):
        rate = params.backbone_lr * params.layer_decay**depth
        groups.append({"params": list(block.requires_grad_().parameters()), "lr": rate})
    return torch.optim.AdamW(groups, weight_decay=params.weight_decay, fused=True)


def _starting_point(params: TransformerDetectorParams, tools: Sequence[str], masks: bool) -> TransformerDetector:
    torch.manual_seed(params.seed)
    if params.weights is None:
        model = TransformerDetector(params.backbone, len(tools), masks)
        load_pretrained(model.backbone, fetch(params.backbone_weights or str(look_up(params.backbone).source)))
        return model
    saved = read_checkpoint(fetch(params.weights))
    card = saved["lapbench"]
    if card["backbone"] != params.backbone:
        raise UserError(f"{params.weights}: is not a detector on the backbone {params.backbone}")
    model = TransformerDetector(params.backbone, len(tools), masks or card.get("masks", False))
    state = saved["state"]
    if card["tools"] != list(tools):  # Other tools need a classifier of their own.
        state = {key: value for key, value in state.items() if not key.startswith("head.cv3")}
    model.load_state_dict(model.state_dict() | state)
    return model


def _with_model_labelled_masks(
    model: TransformerDetector, examples: Sequence[Example], side: int, hardware: Hardware
) -> list[Example]:
    """With no masks to learn from, a mask head would fall behind the backbone. It is held to its own first answers."""
    images = (example.image for example in examples)
    predictions = Maps(model, model.head).predictions(images, model.layout, side, 0.5, 0.5, hardware)
    return [
        replace(example, png=encode_mask(prediction.mask(example.size).astype(np.uint8), example.size))
        for example, prediction in zip(examples, predictions, strict=True)
    ]


def _sources(train: Sequence[Example], val: Sequence[Example]) -> list[str]:
    """Of boxes. The one with the most validation frames comes first."""
    validation_frames = Counter(example.source for example in with_boxes(val))
    names = sorted({example.source for example in with_boxes(train)})
    return sorted(names, key=lambda name: -validation_frames[name])


def train_transformer(
    params: TransformerDetectorParams,
    train: Sequence[Example],
    val: Sequence[Example],
    tools: Sequence[str],
    hardware: Hardware,
    log: Callable[[Epoch], None],
    unfinished: Path,
) -> TransformerDetector:
    """The running average of the weights after the last epoch: validation is too small to pick an epoch by.

    Each epoch is saved to `unfinished`, and a run that finds that file goes on from it to the same result.
    """
    has_masks = any(example.png is not None for example in train)
    model = _starting_point(params, tools, has_masks).to(hardware.device)
    if model.mask_head is not None and not has_masks:
        train = _with_model_labelled_masks(model, train, params.imgsz, hardware)
    canvas = model.layout.canvas(params.imgsz, np.median([example.size for example in train], axis=0).tolist())
    sampler = Sampler(train, canvas, params)
    loss_of = MixedLoss(model, _sources(train, val), params.gains).to(hardware.device)
    optimiser = _optimiser(model, loss_of, params)
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    steps = int(np.ceil(max(len(train) / params.batch, params.min_steps / params.epochs)))
    total = steps * params.epochs
    average = ModelEmaV3(model, decay=1 - 1 / (1 + params.average_over * total))
    saved = Resumable(unfinished, {"model": model, "loss": loss_of, "average": average, "optimiser": optimiser})
    history = [Epoch(**epoch) for epoch in saved.restore().get("history", [])]
    for finished in history:
        log(finished)
    for epoch in range(len(history), params.epochs):
        rng = np.random.default_rng([params.seed, epoch])
        losses = []
        for step in progress(range(epoch * steps, (epoch + 1) * steps), f"Epoch {epoch + 1}"):
            for group, rate in zip(optimiser.param_groups, peak_rates, strict=True):
                group["lr"] = rate * min((step + 1) / (params.warm_up * total), 1.02 - step / total, 1)
            optimiser.zero_grad()
            loss = loss_of(model.train(), sampler.draw(rng), hardware)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), params.max_gradient)
            optimiser.step()
            average.update(model, step)
            losses.append(loss.item())
        validation = Validation.of(Maps(average.module, average.module.head), model.layout, val, params.imgsz, hardware)
        history.append(
            Epoch(epoch=epoch + 1, map50=validation.map50(), loss=float(np.mean(losses)), dice=validation.overlap.dice)
        )
        saved.save(history=[finished.model_dump() for finished in history])
        log(history[-1])
    return average.module
