"""A detector on the CPU, through OpenVINO. Once it is in the cache, running it needs neither torch nor Ultralytics."""

import os
import re
import threading
import zipfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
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
    """Resolves `auto`. bf16 is used only where the processor has it."""
    if wanted == "auto" and (not layout.yolo or side >= INT8_FROM):
        return "int8"
    return _floats() if wanted in ("auto", "bf16") else wanted


def _export(weights: Path, canvas: Size, int8: bool, store: Cache, out: Path) -> None:
    from lapbench.detection import export, network

    say(f"Preparing the detector for {canvas[0]}×{canvas[1]} pixels, which is done once.")
    description, maps = network.load(weights)
    model = export.convert(maps, canvas)
    if int8 and description.layout and description.layout.yolo:
        pictures = store.get("imagined", ".npy", lambda path: np.save(path, export.imagined(maps)))
        model = export.quantise(model, np.load(pictures))
    elif int8:
        model = export.quantise(model, None)
    with TemporaryDirectory(dir=out.parent) as folder, zipfile.ZipFile(out, "w") as archive:
        ov.save_model(model, Path(folder, "model.xml"), compress_to_fp16=False)
        for name in ("model.xml", "model.bin"):
            archive.write(Path(folder, name), name)


def compile_for(
    weights: Path, canvas: Size, precision: str, cores: int, store: Cache
) -> Callable[[np.ndarray], Sequence[np.ndarray]]:
    """A function from one input to its maps, which last until its thread's next call. `cores` threads may call it.

    Each frame has one core to itself, which is the fastest way, and makes its boxes the same on any number of them.
    """
    int8 = precision == "int8"
    with zipfile.ZipFile(
        store.get((canvas, int8), ".zip", lambda out: _export(weights, canvas, int8, store, out))
    ) as archive:
        model = _core().read_model(archive.read("model.xml"), archive.read("model.bin"))
    settings = {
        "INFERENCE_PRECISION_HINT": (_floats() if int8 else precision).replace("fp", "f"),
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128 if int8 and _allowed("CORE_VNNI|BF16") else 0,
        "INFERENCE_NUM_THREADS": cores,
        "NUM_STREAMS": cores,
        "ENABLE_CPU_PINNING": False,
    }
    compiled, own = _core().compile_model(model, "CPU", settings), threading.local()

    def infer(image: np.ndarray) -> list[np.ndarray]:
        if not hasattr(own, "request"):
            own.request = compiled.create_infer_request()
        return [each[0] for each in own.request.infer(image[None], share_outputs=True).to_tuple()]

    return infer
