"""The device, precision and threads that networks run with."""

import ctypes
import platform
from dataclasses import dataclass

import torch

from lapbench.core.errors import UserError
from lapbench.core.params import RunParams

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Hardware:
    device: str
    bf16: bool

    def autocast(self) -> torch.autocast:
        return torch.autocast(torch.device(self.device).type, torch.bfloat16, enabled=self.bf16)


def _keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel when it is freed, and faulting it in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**30)


def set_up(run: RunParams) -> Hardware:
    """Sets torch's threads and resolves `auto`. bf16 is chosen only where the processor computes it natively."""
    torch.set_num_threads(run.cores)
    _keep_freed_memory()
    device = run.device
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("cuda"):
        if not torch.cuda.is_available():
            raise UserError(f"params.yaml: run.device is {device}, but torch finds no GPU")
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return Hardware(device, native if run.precision in ("auto", "int8") else run.precision == "bf16")
