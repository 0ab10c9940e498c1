"""How often the 95% intervals hold the true score, over simulated studies.

python benchmarks/interval_coverage.py [STUDIES]
"""

import sys
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import softmax

from lapbench.difficulty import metrics
from lapbench.difficulty.intervals import intervals
from lapbench.difficulty.predictions import Predictions

TAU, DRAWS = 0.7, 500
SHARES = {"imbalanced": [0.4, 0.27, 0.18, 0.1, 0.05], "balanced": [1 / 3] * 3}
NOISES = {"weak": 1.3, "strong": 0.45}


@dataclass(frozen=True)
class World:
    shares: list[float]
    noise: float
    windows: int

    def draw(self, rng: np.random.Generator, cases: int) -> list[Predictions]:
        """Two methods on the same cases. Each errs by case, partly as the other does, and a little by window."""
        grades = np.arange(len(self.shares))
        truth, shared = rng.choice(grades, cases, p=self.shares), rng.standard_normal((cases, 1))
        runs = []
        for noise in (self.noise, 1.25 * self.noise):
            error = (
                0.7 * shared + 0.6 * rng.standard_normal((cases, 1)) + 0.4 * rng.standard_normal((cases, self.windows))
            )
            guess = (truth[:, None] + noise * error)[..., None]
            probabilities = softmax(-((guess - grades) ** 2) / (2 * noise**2), -1)
            runs.append(Predictions([str(case) for case in range(cases)], grades.tolist(), truth, probabilities))
        return runs


def coverage(world: World, cases: int, studies: int) -> pd.DataFrame:
    """For a method's own score and for a paired difference, the share of intervals that cover."""
    rng = np.random.default_rng(cases)
    first, second = (pd.Series(metrics.score(run.truth, run.probabilities, TAU)) for run in world.draw(rng, 100_000))
    rows = []
    for _ in range(studies):
        ours, theirs = world.draw(rng, cases)
        for kind, true, terms in (
            ("own", first, [(1, [ours], TAU)]),
            ("paired", first - second, [(1, [ours], TAU), (-1, [theirs], TAU)]),
        ):
            found = intervals(terms, DRAWS).items()
            rows.append(
                {"kind": kind} | {name: bool(ends and ends[0] <= true[name] <= ends[1]) for name, ends in found}
            )
    return pd.DataFrame(rows).groupby("kind").mean()


def main(studies: int) -> None:
    tables = {
        (cases, shares, noise, windows): coverage(World(SHARES[shares], NOISES[noise], windows), cases, studies)
        for cases, shares, noise, windows in product((30, 100), SHARES, NOISES, (1, 18))
    }
    table = pd.concat(tables, names=["cases", "grades", "method", "windows"])
    print(
        table.round(3).to_string(),
        "",
        table.groupby(["kind", "cases"]).agg(["min", "max"]).round(3).to_string(),
        sep="\n",
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
