"""Converts a detector for OpenVINO, and quantises it to 8 bits."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from copy import deepcopy

import numpy as np
import openvino as ov
import torch
from torch import Tensor, nn

from lapbench.core.opencv import cv2
from lapbench.detection.layout import Size
from lapbench.detection.network import Maps

# The calibration images: how many, their side in pixels, and the steps and rate at which they are optimised.
PICTURES = 8
SIDE = 160
STEPS = 30
RATE = 0.02
# Each picture is to show one tool with this logit. That weighs this much against the layers' statistics.
SURE = 4.0
SURE_WEIGHT = 0.3


def _strokes(rng: np.random.Generator) -> np.ndarray:
    image = np.zeros((SIDE, SIDE, 3), np.uint8)
    for size in SIDE / np.sqrt(np.arange(1, 100)):
        start = rng.uniform(0, SIDE, 2)
        ends = np.array([start, start + rng.normal(0, size, 2)], int).tolist()
        colour = rng.uniform(20, 200) * np.array([1, *rng.uniform(0.4, 1, 2)])
        cv2.line(image, *ends, colour.tolist(), 1 + int(size * rng.random()))
    return cv2.GaussianBlur(image, None, 1)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The number of threads changes the rounding, and with it the model."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@_one_thread()
def calibration_images(network: Maps) -> np.ndarray:
    """Pictures that give each layer the mean and spread that it recorded in training, and in which it sees tools.

    The ranges for 8 bits are measured on these (Cai et al. 2020, ZeroQ). So no patient's frame shapes the model, and a
    case's boxes depend on no other case. Pictures that are merely drawn can clip what a real tool sets off.
    """
    network = deepcopy(network).eval().requires_grad_(False)
    rng = np.random.default_rng(0)
    misfits = []

    def compare(layer: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        assert layer.running_mean is not None and layer.running_var is not None
        mean = inputs[0].mean((0, 2, 3))
        variance = (inputs[0] - mean[:, None, None]).square().mean((0, 2, 3))
        spread = (variance + layer.eps).sqrt()
        recorded = (layer.running_var + layer.eps).sqrt()
        misfits.append((((mean - layer.running_mean) ** 2 + (spread - recorded) ** 2) / recorded**2).mean())

    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.register_forward_pre_hook(compare)
    pictures = torch.tensor(np.stack([_strokes(rng) for _ in range(PICTURES)]), dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.Adam([pictures], 255 * RATE)
    for _ in range(STEPS):
        misfits.clear()
        optimiser.zero_grad()
        logits = torch.cat([level.flatten(1, 2) for level in network(pictures)[1::2]], 1).logsumexp(1)
        shown = logits[range(PICTURES), np.arange(PICTURES) % logits.shape[1]]
        (sum(misfits) + SURE_WEIGHT * (SURE - shown).relu().sum()).backward()
        optimiser.step()
        pictures.data.clamp_(0, 255)
    return pictures.detach().byte().numpy()


def convert(network: Maps, canvas: Size) -> ov.Model:
    """For inputs of this width and height alone."""
    example = torch.zeros(1, canvas[1], canvas[0], 3, dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        traced = torch.jit.trace(network.fixed_to(canvas).eval(), example, check_trace=False, strict=False)
        return ov.convert_model(traced, example_input=example, input=[example.shape])


@contextmanager
def _quietly() -> Iterator[None]:
    """NNCF draws its progress on standard output, which is for results."""
    with redirect_stdout(io.StringIO()):
        yield


@_quietly()
def quantise(model: ov.Model, pictures: np.ndarray | None) -> ov.Model:
    """With no pictures, only the weights: OpenVINO then scales a linear layer's input afresh for each frame."""
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF makes it look for CUDA.
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    nncf.set_log_level(logging.ERROR)
    if pictures is None:
        return nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_SYM)
    _, height, width, _ = model.input().shape
    tiled = pictures[:, np.arange(height) % SIDE][:, :, np.arange(width) % SIDE]
    settings = nncf.AdvancedQuantizationParameters(
        overflow_fix=nncf.OverflowFix.ENABLE,  # Processors without VNNI overflow on weights of more than 7 bits.
        disable_bias_correction=True,
        activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
    )
    return nncf.quantize(
        model,
        nncf.Dataset(list(tiled[:, None])),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=PICTURES,
        advanced_parameters=settings,
    )
