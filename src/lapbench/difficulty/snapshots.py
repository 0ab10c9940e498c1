"""Which frames SurgPrOD looks at."""

from itertools import pairwise

import numpy as np


def snapshot_indices(observed: int, k: int, t: int, rng: np.random.Generator | None = None) -> np.ndarray:
    """(1 + k, t) indices below `observed`: the global snapshot, then k equal and disjoint local ones.

    Frames are drawn at random with `rng` and spread evenly without. A span of fewer than t frames repeats some.
    """
    spans = [(0, observed), *pairwise(part * observed // max(k, 1) for part in range(k + 1))]
    rows = []
    for start, end in spans:
        length = max(end - start, 1)
        if rng is None:
            rows.append(start + (2 * np.arange(t) + 1) * length // (2 * t))
        else:
            rows.append(start + np.sort(rng.choice(length, t, replace=length < t)))
    return np.array(rows)
