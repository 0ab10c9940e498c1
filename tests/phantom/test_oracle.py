from dataclasses import asdict
from statistics import median

import numpy as np
import pandas as pd
import pytest

from lapbench.phantom.findings import draw_findings, rate
from lapbench.phantom.oracle import oracle, vote_given_levels


def test_the_oracles_probabilities_are_the_simulators_frequencies():
    rng, onset_s, votes = np.random.default_rng(0), (4, 50), vote_given_levels("nassar", [1, 2, 3, 4])
    drawn = [draw_findings(rng, onset_s, None, 90) for _ in range(12_000)]
    voted = np.array([median(each["nassar"] for each in rate(rng, findings).values()) for findings in drawn])
    for seen_s, wanted in ((0, (0, 0, 0)), (30, (0, 0, 0)), (30, (0, 0, 1)), (80, (1, 0, 0))):
        shown = [tuple(each.level * (each.start_s < seen_s) for each in findings) == wanted for findings in drawn]
        rows = pd.DataFrame(map(asdict, drawn[shown.index(True)]))
        frequencies = np.bincount(voted[shown], minlength=5)[1:] / sum(shown)
        assert oracle(rows, onset_s, np.array([seen_s]), votes)[0] == pytest.approx(
            frequencies, abs=1.5 / sum(shown) ** 0.5
        )
