"""The most memory that tensors hold at once. Unlike a process's size it is the same in every run."""

import weakref
from collections.abc import Iterable
from typing import Any

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class PeakMemory(TorchDispatchMode):
    """Counts `held`, and every tensor that an operation takes or makes inside the `with` block."""

    def __init__(self, held: Iterable[Tensor]) -> None:
        super().__init__()
        self.peak_bytes = 0
        self._sizes: dict[int, int] = {}
        self._count(held)

    def _count(self, values: Iterable[object]) -> None:
        for storage in (value.untyped_storage() for value in values if isinstance(value, Tensor)):
            if id(storage) not in self._sizes:
                self._sizes[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self._sizes.pop, id(storage))
        self.peak_bytes = max(self.peak_bytes, sum(self._sizes.values()))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        self._count(tree_leaves((args, result)))
        return result
