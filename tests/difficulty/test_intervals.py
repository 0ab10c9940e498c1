from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.interval_coverage import NOISES, SHARES, World, coverage
from lapbench.difficulty.intervals import intervals
from lapbench.difficulty.predictions import Predictions
from lapbench.difficulty.summary import contrast

WORLD = World(SHARES["imbalanced"], NOISES["strong"], 18)


@pytest.mark.parametrize("right", [0, 12, 30])
def test_single_answers_get_clopper_and_pearsons_interval(right):
    answers = np.eye(2)[(np.arange(30) >= right) * 1][:, None]
    run = Predictions(list(map(str, range(30))), [1, 2], np.zeros(30, int), answers)
    assert intervals([(1, [run], 0.7)], 50_000)["top1"] == pytest.approx(
        binomtest(right, 30).proportion_ci(), abs=0.004
    )


def test_more_windows_and_more_runs_of_the_same_cases_narrow_nothing():
    run = WORLD.draw(np.random.default_rng(0), 30)[0]
    longer = replace(run, probabilities=run.probabilities.repeat(2, 1))
    assert intervals([(1, [longer] * 4, 0.7)])["qwk"] == pytest.approx(intervals([(1, [run], 0.7)])["qwk"])


def test_a_difference_is_paired_by_name():
    run = WORLD.draw(np.random.default_rng(0), 100)[0]
    backwards = Predictions(run.cases[::-1], run.grades, run.truth[::-1], run.probabilities[::-1])
    difference = contrast([(1, [run], 0.7), (-1, [backwards], 0.5)])
    low, high = difference["intervals"]["top1"]
    assert difference["top1"] == pytest.approx(0) and low < 0 < high
    assert high - low < 0.5 * np.ptp(intervals([(1, [run], 0.7)])["top1"])
    assert difference["mean_es"] is None


@pytest.mark.parametrize("cases", [30, 100])
def test_intervals_cover_the_truth(cases):
    assert coverage(WORLD, cases, 400)[["top1", "f1", "qwk"]].min(axis=None) >= 0.92
