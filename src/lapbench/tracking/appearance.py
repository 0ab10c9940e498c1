"""UniTrack's appearance model: point features from a frozen ResNet-18, compared by reconstruction."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torchvision.models import resnet18
from torchvision.ops import roi_align

from lapbench.core.opencv import cv2
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import fetch, load_pretrained

# UniTrack's definition: pixels per feature, the rows and columns of points in a box, and the sharpness of the softmax.
STRIDE = 8
POINTS = (10, 4)
TEMPERATURE = 100
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Appearance:
    """ResNet-18 up to `layer3`, at that layer's stride 1. Frames are shrunk to at most `side` pixels."""

    def __init__(self, weights: str, side: int, hardware: Hardware) -> None:
        net = resnet18()
        net.layer3[0].conv1.stride = net.layer3[0].downsample[0].stride = (1, 1)
        trunk = nn.Sequential()
        for name in ("conv1", "bn1", "relu", "maxpool", "layer1", "layer2", "layer3"):
            trunk.add_module(name, getattr(net, name))
        load_pretrained(trunk, fetch(weights))
        self._trunk = trunk.eval().to(hardware.device, memory_format=hardware.memory_format)  # type: ignore[call-overload]
        self._side = side
        self._hardware = hardware

    @torch.inference_mode()
    def __call__(self, image: np.ndarray, boxes: np.ndarray) -> Tensor:
        """An RGB frame and (n, 4) boxes to (n, points, channels) unit vectors."""
        shrink = min(1.0, self._side / max(image.shape))
        small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        small = (small - IMAGENET_MEAN) / IMAGENET_STD
        with self._hardware.autocast():
            features = self._trunk(torch.from_numpy(small).permute(2, 0, 1)[None].to(self._hardware.device))
        regions = [torch.tensor(boxes, dtype=torch.float32)]
        points = roi_align(features.float().cpu(), regions, POINTS, shrink / STRIDE, aligned=True)
        return normalize(points.flatten(2).transpose(1, 2), dim=-1)


def similarity(tracks: Tensor, found: Tensor) -> np.ndarray:
    """(n, m): how well (n, points, channels) tracks and (m, points, channels) detections rebuild one another."""
    affinity = TEMPERATURE * torch.einsum("ipc,jqc->ipjq", tracks, found)
    forward = affinity.flatten(2).softmax(-1).view(affinity.shape)
    backward = affinity.flatten(0, 1).softmax(0).view(affinity.shape)

    def cosine(rebuilt: Tensor, original: Tensor) -> Tensor:
        return (normalize(rebuilt.flatten(2), dim=-1) * normalize(original.flatten(2), dim=-1)).sum(-1)

    of_tracks = cosine(torch.einsum("ipjq,jqc->ijpc", forward, found), tracks[:, None])
    of_found = cosine(torch.einsum("ipjq,ipc->ijqc", backward, tracks), found[None])
    return ((of_tracks + of_found) / 2).numpy()
