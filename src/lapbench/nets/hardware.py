"""The device, precision and threads that networks run with."""

import ctypes
import os
import platform
from dataclasses import dataclass

import torch

from lapbench.core.devices import resolve_device
from lapbench.core.params import RunParams

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
FIRST_BF16_CAPABILITY = 8


@dataclass(frozen=True)
class Hardware:
    """Where a network runs, and whether in bfloat16."""

    device: str
    bf16: bool

    @property
    def memory_format(self) -> torch.memory_format:
        """Channels last is faster for convolutions, but gives wrong results on Apple's GPUs."""
        return torch.contiguous_format if self.device == "mps" else torch.channels_last

    def autocast(self) -> torch.autocast:
        """The context in which a network computes in the chosen precision."""
        return torch.autocast(torch.device(self.device).type, torch.bfloat16, enabled=self.bf16)


def _keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel when it is freed, and faulting it in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**30)


def _ask_for_determinism() -> None:
    """A few gradients have no deterministic kernel on CUDA; torch then warns, and names the operation."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cudnn.benchmark = False
    torch.use_deterministic_algorithms(True, warn_only=True)


def set_up(run: RunParams) -> Hardware:
    """Sets torch's threads and resolves `auto`. bf16 is chosen only where the processor computes it natively."""
    torch.set_num_threads(run.cores)
    _keep_freed_memory()
    device = resolve_device(run.device)
    if device.startswith("cuda"):
        _ask_for_determinism()
        native = torch.cuda.get_device_capability(device)[0] >= FIRST_BF16_CAPABILITY
    else:
        native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return Hardware(device, native if run.precision in ("auto", "int8") else run.precision == "bf16")
