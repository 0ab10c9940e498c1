"""A detector's checkpoint as a torch network."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lapbench.core.errors import UserError
from lapbench.core.opencv import cv2
from lapbench.core.params import Params
from lapbench.core.workers import overlapped
from lapbench.data.boxes import tool_name
from lapbench.detection import yolo
from lapbench.detection.card import Description, DetectorCard
from lapbench.detection.layout import Layout, Prediction, Size
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import read_checkpoint

CPU_BATCH = 8
GPU_BATCH = 32


class Maps(nn.Module):
    """A network as far as the last convolutions of its head, which `Layout.boxes` goes on from."""

    def __init__(self, body: nn.Module, head: Any) -> None:
        """`body` is a YOLO less its head, or a `TransformerDetector`."""
        super().__init__()
        self.body: Any = body
        self.edges = head.cv2
        self.tools = head.cv3

    def forward(self, images: Tensor) -> list[Tensor]:
        """From (batch, height, width, 3) RGB, 0 to 255, to each level's two maps, and then any mask's logits."""
        masks = []
        if hasattr(self.body, "levels"):
            features = self.body.features(images)
            levels = self.body.levels(features)
            if self.body.mask_head is not None:
                masks.append(self.body.mask_logits(features))
        else:
            levels = self.body(images.permute(0, 3, 1, 2).float() / 255)
        by_level = zip(levels, self.edges, self.tools, strict=True)
        return [branch(level).permute(0, 2, 3, 1) for level, *branches in by_level for branch in branches] + masks

    def fixed_to(self, canvas: Size) -> "Maps":
        """Resizes a transformer's position embedding beforehand, as OpenVINO would do it a little differently."""
        if hasattr(self.body, "backbone"):
            self.body.backbone.set_input_size(canvas[::-1])
        return self

    @torch.inference_mode()
    def predictions(
        self, images: Iterable[np.ndarray], layout: Layout, side: int, conf: float, iou: float, hardware: Hardware
    ) -> Iterator[Prediction]:
        """One for each RGB image. A GPU works on one batch while the next is read."""

        def finish(sizes: Sequence[Size], maps: Sequence[Tensor]) -> Iterator[Prediction]:
            for size, *frame_maps in zip(sizes, *(each.cpu().float().numpy() for each in maps), strict=True):
                yield layout.prediction(frame_maps, side, size, conf, iou)

        self.eval().to(hardware.device)
        running: tuple[Sequence[Size], Sequence[Tensor]] = ((), ())
        prepared = overlapped(lambda image: (image.shape[1::-1], layout.prepare(image, side)), images, 2)
        for _, alike in groupby(prepared, lambda each: each[1].shape):
            while batch := list(islice(alike, CPU_BATCH if hardware.device == "cpu" else GPU_BATCH)):
                sizes, inputs = zip(*batch, strict=True)
                done = list(finish(*running))
                with hardware.autocast():
                    running = sizes, self(torch.from_numpy(np.stack(inputs)).to(hardware.device))
                yield from done
        yield from finish(*running)


def _load_yolo(path: Path) -> tuple[Description, Any]:
    try:
        model = yolo.load(path)
        tools = [tool_name(name) for _, name in sorted(model.names.items())]
    except UserError:
        raise
    except Exception as error:  # Unpickling a file that is something else can raise anything.
        raise UserError(f"{path}: is not a detector of lapbench or Ultralytics ({type(error).__name__})") from None
    if model.task not in ("detect", "segment", "pose"):
        raise UserError(f"{path}: is a model for the task '{model.task}', which gives no upright boxes")
    saved = model.ckpt or {}
    network = model.model
    card = Params(path, saved).read("lapbench", DetectorCard) if "lapbench" in saved else None
    side = int(np.max(model.overrides.get("imgsz", 640)))
    head: Any = None if isinstance(network, str | Path) else network.model[-1]
    if type(head) is not yolo.Detect or head.end2end or head.reg_max == 1 or network.is_fused():
        return Description(tools=tools, card=card, side=side, layout=None), model
    layout = Layout(multiple=max(32, int(head.stride.max())), yolo=True)
    ending = nn.Identity()  # It takes the head's place in Ultralytics' list of layers, and passes its inputs on.
    ending.f = head.f
    ending.i = head.i
    network.model[-1] = ending
    return Description(tools=tools, card=card, side=side, layout=layout), Maps(network, head).float()


def load(path: Path) -> tuple[Description, Any]:
    """With the network's `Maps`, or where the description has no layout, Ultralytics' model."""
    saved = {}
    with suppress(UserError, IsADirectoryError):  # Ultralytics' files hold more than tensors.
        saved = read_checkpoint(path)
    if not (isinstance(saved, dict) and {"lapbench", "state"} <= set(saved)):
        return _load_yolo(path)
    card = Params(path, saved).read("lapbench", DetectorCard)
    from lapbench.detection.dino import TransformerDetector

    model = TransformerDetector(str(card.backbone), len(card.tools), card.masks)
    model.load_state_dict(saved["state"])
    return Description(tools=card.tools, card=card, side=card.imgsz, layout=model.layout), Maps(model, model.head)


def predict(model: Any, image: np.ndarray, **settings: Any) -> np.ndarray:
    """Ultralytics' own way, for its other kinds of head and its exported models."""
    (result,) = model.predict(cv2.cvtColor(image, cv2.COLOR_RGB2BGR), verbose=False, **settings)
    return result.boxes.data.cpu().numpy().astype(float)
