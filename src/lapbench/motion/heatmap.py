"""Where in the frame the instruments were."""

import numpy as np
import pandas as pd

from lapbench.data.boxes import BOX, present

COLUMNS = 64


def heat_map(table: pd.DataFrame) -> np.ndarray:
    """For each cell of a grid over one case's frame, the mean number of boxes that cover its centre."""
    width, height = table[["width", "height"]].iloc[0]
    rows = max(1, round(COLUMNS * height / width))
    x1, y1, x2, y2 = present(table)[BOX].to_numpy(float).T[..., None]
    x, y = (np.arange(COLUMNS) + 0.5) * width / COLUMNS, (np.arange(rows) + 0.5) * height / rows
    across, down = (x1 <= x) & (x < x2), (y1 <= y) & (y < y2)
    return down.T.astype(np.float32) @ across.astype(np.float32) / np.float64(table["frame"].nunique())
