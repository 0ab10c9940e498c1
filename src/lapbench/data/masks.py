"""Pictures that say which pixels are instrument."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lapbench.core.errors import UserError

UNLABELLED = 255


@dataclass(frozen=True)
class MaskFile:
    """One frame's mask, as its data set stores it."""

    path: Path
    instrument_values: tuple[int, ...] | None
    """The pixel values that mean an instrument. With None, every value but 0 does."""

    def read(self) -> np.ndarray:
        """(height, width) uint8: 1 for an instrument, 0 for anything else, 255 where nobody has labelled."""
        try:
            with Image.open(self.path) as image:
                stored = np.array(image if len(image.getbands()) == 1 else image.convert("RGB"))
        except (OSError, Image.DecompressionBombError):
            raise UserError(f"{self.path}: cannot be read as a mask") from None
        if stored.ndim == 3:
            if self.instrument_values is not None and (stored != stored[..., :1]).any():
                raise UserError(f"{self.path}: is in colour, but mask_values needs one number for each pixel")
            stored = stored.max(axis=2)
        if self.instrument_values is None:
            return (stored != 0).astype(np.uint8)
        mask = np.zeros(stored.shape, np.uint8)
        mask[stored == UNLABELLED] = UNLABELLED
        mask[np.isin(stored, self.instrument_values)] = 1
        return mask
