"""Saving a training after each epoch, so that a run that was stopped goes on to the same result."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn
from torch.optim import Optimizer

from lapbench.nets.weights import read_checkpoint, write_checkpoint


@dataclass(frozen=True)
class Resumable:
    """The networks and optimisers of one training, and the file that holds their state between epochs."""

    path: Path
    parts: Mapping[str, nn.Module | Optimizer]

    def restore(self) -> dict[str, Any]:
        """Loads each part's saved state and returns the record saved with it. With no file, the record is empty."""
        if not self.path.exists():
            return {}
        saved = read_checkpoint(self.path)
        for name, part in self.parts.items():
            part.load_state_dict(saved["parts"][name])
        return saved["record"]

    def save(self, **record: object) -> None:
        """Saves each part's state with a record of tensors and plain values, such as the scores so far."""
        states = {name: part.state_dict() for name, part in self.parts.items()}
        write_checkpoint(self.path, {"parts": states, "record": record})
