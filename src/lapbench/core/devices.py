"""Which device `run.device` means on this machine."""

import ctypes
import re
import sys
from collections.abc import Iterable
from functools import cache

from lapbench.core.errors import UserError
from lapbench.core.progress import say


def has_kernels(capability: tuple[int, int], architectures: Iterable[str]) -> bool:
    """Whether a build of torch for `architectures`, such as `sm_80`, runs on a GPU of this compute capability."""
    for architecture in architectures:
        parts = re.fullmatch(r"(sm|compute)_(\d+)(\d)([a-z]?)", architecture)
        if parts is None:  # AMD's names say nothing of the capability.
            return True
        built_for = (int(parts[2]), int(parts[3]))
        if parts[4] == "a":  # For this very chip alone.
            fits = capability == built_for
        elif parts[1] == "sm":  # Machine code runs on the later chips of its generation.
            fits = capability >= built_for and capability[0] == built_for[0]
        else:  # The driver compiles intermediate code for any later chip.
            fits = capability >= built_for
        if fits:
            return True
    return False


def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "torch" in sys.modules and sys.modules["torch"].cuda.is_available()
    return True


def _cuda_fault(number: int) -> str | None:
    import torch

    if not torch.cuda.is_available() or number >= torch.cuda.device_count():
        return "torch finds no GPU" + (f" number {number}" if number else "")
    if not has_kernels(torch.cuda.get_device_capability(number), torch.cuda.get_arch_list()):
        return (
            f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(number)}. Install a build "
            "of torch for a CUDA version that supports this GPU"
        )
    return None


@cache
def resolve_device(wanted: str) -> str:
    """`cpu`, `mps`, `cuda` or `cuda:N`. Without a driver the answer needs no torch, which takes seconds to import."""
    if wanted == "auto":
        if not _has_cuda_driver():
            return "cpu"
        fault = _cuda_fault(0)
        if fault:
            say(f"Running on the CPU: {fault}.")
        return "cpu" if fault else "cuda"
    if wanted.startswith("cuda"):
        fault = _cuda_fault(int(wanted.partition(":")[2] or 0))
        if fault:
            raise UserError(f"params.yaml: run.device is {wanted}, but {fault}")
    if wanted == "mps":
        import torch

        if not torch.backends.mps.is_available():
            raise UserError("params.yaml: run.device is mps, but torch finds no Apple GPU")
    return wanted
