"""Checkpoints with random weights, whose boxes depend on the picture."""

import torch

from lapbench.detection import yolo
from lapbench.detection.card import DetectorCard
from lapbench.detection.dino import TransformerDetector
from lapbench.nets.weights import write_checkpoint


def random_yolo(path, side=128, architecture="yolo11n.yaml"):
    torch.manual_seed(0)
    model = yolo.YOLO(architecture)
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():  # Untrained statistics would let the picture fade out from layer to layer.
        model.model.train()(torch.rand(32, 3, 12, 16).repeat_interleave(8, 2).repeat_interleave(8, 3))
    torch.save({"model": model.model.eval(), "train_args": {"task": model.task, "imgsz": side}}, path)
    return path


def random_transformer(path, side=128):
    torch.manual_seed(0)
    model = TransformerDetector("dinov2_s", 2, masks=True)
    for branch in model.head.cv3:
        torch.nn.init.normal_(branch[-1].weight, std=30)
    card = DetectorCard(
        synthetic=False, backbone="dinov2_s", tools=["a", "b"], imgsz=side, cases=[], terms=[], masks=True
    )
    write_checkpoint(path, {"state": model.state_dict(), "lapbench": card.model_dump()})
    return path
