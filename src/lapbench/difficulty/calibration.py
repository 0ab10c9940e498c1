"""Tempering a model's probabilities, so that its confidence suits its accuracy on the validation cases."""

import numpy as np

from lapbench.difficulty import metrics

TEMPERATURES = np.geomspace(0.25, 4, 41)


def calibrate(probabilities: np.ndarray, ranks: np.ndarray, prior: float) -> float:
    """The likeliest temperature for (cases, windows, grades) answers. A case's windows count as one observation.

    Validation cases are few, so the temperature's logarithm has a normal prior around 0, of deviation `prior`.
    """

    def cost(temperature: float) -> float:
        tempered = probabilities.astype(float) ** (1 / temperature)
        loss = metrics.log_loss(ranks, tempered / tempered.sum(-1, keepdims=True)).sum()
        return float(loss + (np.log(temperature) / prior) ** 2 / 2)

    return float(min(TEMPERATURES, key=cost))
