"""Frames to tokens, through any backbone of the registry."""

from collections.abc import Mapping
from functools import lru_cache
from math import ceil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from lapbench.core.errors import UserError
from lapbench.core.files import Cache, digest, digest_files
from lapbench.core.params import RunParams
from lapbench.core.workers import fill_cache
from lapbench.difficulty.settings import BackboneParams
from lapbench.nets.hardware import Hardware, set_up
from lapbench.nets.registry import look_up
from lapbench.nets.videomae import VideoMAE
from lapbench.nets.weights import fetch, load_pretrained


def pool_to_grid(maps: Tensor, grid: int) -> Tensor:
    """(..., height, width) to (..., grid, grid), as adaptive average pooling does.

    torch's own fails on Apple's GPUs unless the grid divides the map, and 4 does not divide 7.
    """
    for axis in (-2, -1):
        size = maps.shape[axis]
        spans = [(cell * size // grid, ceil((cell + 1) * size / grid)) for cell in range(grid)]
        maps = torch.stack([maps.narrow(axis, start, end - start).mean(axis) for start, end in spans], axis)
    return maps


def weights_of(params: BackboneParams) -> Path:
    """The file of the backbone's weights, which is downloaded on first use."""
    source = params.weights or look_up(params.name).source
    if source:
        return fetch(source)
    raise UserError(f"params.yaml: timm has no weights for {params.name}; give their path as weights")


class Backbone(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, params: BackboneParams, *, pretrained: bool = True) -> None:
        super().__init__()
        record = look_up(params.name)
        self.network = record.build()
        self.size = record.size
        self.grid = params.grid
        self.batch = params.batch
        if pretrained:
            load_pretrained(self.network, weights_of(params))
        self._lay_out(Hardware("cpu", bf16=False).memory_format)
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(getattr(record, name)))

    def _lay_out(self, memory_format: torch.memory_format) -> None:
        self.memory_format = memory_format
        if not isinstance(self.network, VideoMAE):
            self.network.to(memory_format=memory_format)

    def forward(self, frames: Tensor) -> Tensor:
        """(..., t, size, size, 3) uint8 to (..., t, grid², channels). Only a video model joins the t frames."""
        images = ((frames.flatten(0, -4) - self.mean) / self.std).permute(0, 3, 1, 2)
        wanted_format = Hardware(frames.device.type, bf16=False).memory_format
        if wanted_format != self.memory_format:
            self._lay_out(wanted_format)
        if wanted_format == torch.contiguous_format:
            images = images.contiguous()
        if self.size not in (None, images.shape[-1]):
            images = interpolate(images, self.size, mode="bilinear", antialias=True)
        if isinstance(self.network, VideoMAE):
            maps = self.network(images.unflatten(0, (-1, frames.shape[-4]))).flatten(0, 1)
        else:
            forward = self.network.forward_intermediates
            (maps,) = forward(images, indices=1, norm=True, intermediates_only=True)  # type: ignore[operator]
        tokens = pool_to_grid(maps.float(), self.grid).flatten(2).transpose(1, 2)
        return tokens.unflatten(0, frames.shape[:-3])

    @torch.inference_mode()
    def channels(self, size: int) -> int:
        """Of a token, for frames of this size."""
        return int(self.eval()(torch.zeros(1, size, size, 3, device=self.mean.device)).shape[-1])


@torch.inference_mode()
def encode(backbone: Backbone, clip: np.ndarray, hardware: Hardware) -> np.ndarray:
    """A clip's tokens, (frames, grid², channels) float16. Each frame is encoded alone."""
    backbone.eval().to(hardware.device)
    tokens = []
    for start in range(0, max(len(clip), 1), backbone.batch):
        frames = clip[start : start + backbone.batch]
        # Rounding depends on the batch's size, and how long the video goes on must not change a frame's tokens.
        batch = np.zeros((backbone.batch, 1, *clip.shape[1:]), np.uint8)
        batch[: len(frames), 0] = frames
        with hardware.autocast():
            encoded = backbone(torch.from_numpy(batch).to(hardware.device))
        tokens.append(encoded[: len(frames), 0].half().cpu().numpy())
    return np.concatenate(tokens)


def token_keys(keys: Mapping[str, str], params: BackboneParams, hardware: Hardware, cache: Cache) -> dict[str, str]:
    """What each case's tokens depend on, given what its frames do."""
    method = (cache.code, params, weights_digest(params), hardware)
    return {case: digest(method, key) for case, key in keys.items()}


@lru_cache(4)
def _digest(path: Path, changed_ns: int) -> str:
    return digest_files([path])


def weights_digest(params: BackboneParams) -> str:
    """A hash of the file that is behind the backbone's weights now."""
    path = weights_of(params)
    return _digest(path, path.stat().st_ctime_ns)


@lru_cache(1)
def _backbone(params: BackboneParams, weights_changed_ns: int) -> Backbone:
    return Backbone(params)


def load_backbone(params: BackboneParams) -> Backbone:
    """Keeps the last one, so that a worker loads it once for all its cases."""
    return _backbone(params, weights_of(params).stat().st_ctime_ns)


def cached_tokens(
    params: BackboneParams, frames_folder: Path, keys: Mapping[str, str], run: RunParams, cache: Cache
) -> dict[str, Path]:
    """Each case's file in the cache that holds its tokens."""

    def make(case: str, path: Path, task_run: RunParams) -> None:
        clip = np.load(frames_folder / f"{case}.npy", mmap_mode="r")
        np.save(path, encode(load_backbone(params), clip, set_up(task_run)))

    return fill_cache(cache, keys, ".npy", make, run, "Backbone features", network=True)
