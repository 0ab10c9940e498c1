"""A detector on the CPU, through OpenVINO. Once it is in the cache, running it needs neither torch nor Ultralytics."""

import os
import platform
import re
import zipfile
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

import numpy as np
import openvino as ov

from lapbench.core.files import Cache
from lapbench.core.progress import say
from lapbench.detection.layout import Layout, Size

# Below this input size a YOLO's network is the lesser part of the work, and 8 bits would gain little.
INT8_FROM = 480


@cache
def _core() -> ov.Core:
    return ov.Core()


def _allowed(instructions: str) -> bool:
    """OpenVINO chooses instructions that oneDNN's variable has ruled out, and then fails to compile."""
    return bool(re.search(f"{instructions}|FP16|AMX|ALL|DEFAULT", os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()))


def _floats() -> str:
    return "bf16" if _allowed("BF16") and "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "fp32"


def precision_for(wanted: str, layout: Layout, side: int) -> str:
    """Resolves `auto`. bf16 is used only where the processor has it, and Arm processors only simulate int8."""
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    if wanted == "auto" and not is_arm and (not layout.yolo or side >= INT8_FROM):
        return "int8"
    return _floats() if wanted in ("auto", "bf16") else wanted


def _export(weights: Path, canvas: Size, int8: bool, store: Cache, out: Path) -> None:
    from lapbench.detection import export, network

    say(f"Preparing the detector for {canvas[0]}×{canvas[1]} pixels, which is done once.")
    description, maps = network.load(weights)
    model = export.convert(maps, canvas)
    if int8 and description.layout and description.layout.yolo:
        pictures = store.get("calibration", ".npy", lambda path: np.save(path, export.calibration_images(maps)))
        model = export.quantise(model, np.load(pictures))
    elif int8:
        model = export.quantise(model, None)
    with TemporaryDirectory(dir=out.parent) as folder, zipfile.ZipFile(out, "w") as archive:
        ov.save_model(model, Path(folder, "model.xml"), compress_to_fp16=False)
        for name in ("model.xml", "model.bin"):
            archive.write(Path(folder, name), name)


class CompiledNetwork:
    """A network for one input size, which several threads may run at once.

    Each running thread has a model of one stream to itself. OpenVINO compiles the streams of one model side by side,
    over shared weights. On a busy machine that can spoil the model, which then gives wrong maps for every frame and no
    error. With one core to each frame, the maps are also the same on any number of cores.
    """

    def __init__(self, weights: Path, canvas: Size, precision: str, threads: int, store: Cache) -> None:
        int8 = precision == "int8"
        exported = store.get((canvas, int8), ".zip", lambda out: _export(weights, canvas, int8, store, out))
        with zipfile.ZipFile(exported) as archive:
            graph = archive.read("model.xml")
            tensors = archive.read("model.bin")
        settings = {
            "INFERENCE_PRECISION_HINT": (_floats() if int8 else precision).replace("fp", "f"),
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128 if int8 and _allowed("CORE_VNNI|BF16") else 0,
            "INFERENCE_NUM_THREADS": 1,
            "NUM_STREAMS": 1,
            "ENABLE_CPU_PINNING": False,
        }
        self._idle: SimpleQueue[ov.InferRequest] = SimpleQueue()
        for _ in range(threads):
            model = _core().compile_model(_core().read_model(graph, tensors), "CPU", settings)
            self._idle.put(model.create_infer_request())
        # The first call in a process fills a C++ static, and gives up the GIL while it holds that static's guard. Two
        # threads that make this call together wait for each other for good, so it is made here, for each model in turn.
        for _ in range(threads):
            self(np.zeros((canvas[1], canvas[0], 3), np.uint8))

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        """From a (height, width, 3) uint8 RGB input to the network's maps, which are the caller's to keep."""
        request = self._idle.get()
        try:
            return [maps[0] for maps in request.infer(image[None]).to_tuple()]
        finally:
            self._idle.put(request)
