"""The regressions, and the scores of a yes or no and of a number."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import ndtr
from scipy.stats import binomtest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from lapbench.difficulty.binary import auroc_interval, binary_scores, share_interval
from lapbench.difficulty.numbers import mean_interval
from lapbench.difficulty.predictions import Predictions
from lapbench.difficulty.regression import WindowFit, _fit_gaussian_process, _fit_ridge, half_width, summaries
from lapbench.difficulty.settings import RegressionParams
from lapbench.difficulty.summary import best_tau

RNG = np.random.default_rng(0)
INPUTS = RNG.standard_normal((40, 3))
ONE_CHOICE = RegressionParams(recent_windows=1, penalties=[0.1], length_scales=[1], coverage=0.9)


def test_summaries_by_hand_and_without_the_future():
    clip = np.array([0, 0, 1, 0, np.nan, 0, 1, 1], np.float16)[:, None, None]
    rows = summaries(clip, 0, 2, 1)
    assert rows[2] == pytest.approx([(1 / 5) ** 0.5, (4 / 6) ** 0.5, 0])
    assert np.array_equal(summaries(clip[:5], 0, 2, 1), rows[:2])


def test_ridges_errors_are_those_of_cases_left_out():
    truth = 5 + INPUTS[:, 0] + RNG.standard_normal(40)
    expected = truth - cross_val_predict(Ridge(0.1), INPUTS, truth, cv=LeaveOneOut())
    assert _fit_ridge(INPUTS, truth, ONE_CHOICE)["errors"] == pytest.approx(expected)


def test_the_gaussian_process_takes_the_kernel_that_suits_and_equals_kernel_ridge_on_it():
    inputs = np.sort(RNG.uniform(-3, 3, (60, 1)), 0)
    truth = np.cos(2 * inputs[:, 0])
    distances = cdist(inputs, inputs, "cityblock")
    kernel = np.exp(-distances / distances.mean()) + 1
    reference = KernelRidge(0.1, kernel="precomputed")
    centred = truth - truth.mean()
    fit = WindowFit(np.zeros(1), np.ones(1), **_fit_gaussian_process(inputs, truth, ONE_CHOICE))
    assert fit.estimate(inputs) - truth.mean() == pytest.approx(reference.fit(kernel, centred).predict(kernel))
    assert fit.errors == pytest.approx(centred - cross_val_predict(reference, kernel, centred, cv=LeaveOneOut()))


def test_an_estimates_range_covers_skewed_errors():
    errors = RNG.lognormal(size=(4000, 40)) - 1
    covered = [abs(row[0]) <= half_width(row[1:], 0.9) for row in errors]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.015)


def test_the_interval_of_the_mean_error_covers():
    # The absolute value of a Laplace error is exponential, with mean 1.
    ends = np.array([mean_interval(RNG.exponential(size=30)) for _ in range(500)])
    assert 0.92 < ((ends[:, 0] < 1) & (ends[:, 1] > 1)).mean() < 0.98


@pytest.mark.parametrize(("yes", "no", "apart"), [(5, 25, 1), (15, 15, 2.5), (20, 80, 0)])
def test_the_interval_of_auroc_covers(yes, no, apart):
    aurocs = (RNG.normal(apart, size=(500, yes, 1)) > RNG.normal(size=(500, 1, no))).mean((1, 2))
    ends = np.array([auroc_interval(auroc, yes, no) for auroc in aurocs])
    true = ndtr(apart / 2**0.5)
    assert ((ends[:, 0] < true) & (ends[:, 1] > true)).mean() > 0.92


def test_the_threshold_comes_from_the_validation_cases():
    validation = pd.DataFrame({"window": 1, "truth": [0, 0, 1, 1], "p_1": [0.1, 0.2, 0.4, 0.9]})
    tested = pd.DataFrame({"window": 1, "truth": [0, 0, 0, 1, 1], "p_1": [0.1, 0.35, 0.45, 0.4, 0.8]})
    (scores,) = binary_scores(tested, validation, 1)
    assert (scores.threshold, scores.sensitivity, scores.specificity) == pytest.approx((0.3, 1, 1 / 3))
    assert scores.auroc == roc_auc_score(tested["truth"], tested["p_1"])
    assert scores.brier == pytest.approx((0.01 + 0.1225 + 0.2025 + 0.36 + 0.04) / 5)
    assert share_interval(1 / 3, 3) == pytest.approx(list(binomtest(1, 3).proportion_ci()))


def test_the_chosen_tau_is_the_strictest_that_loses_nothing():
    run = Predictions(["a"], [1, 2], np.array([1]), np.array([[[0.45, 0.55]] * 4]))
    assert best_tau([run], [0.3, 0.5, 0.7]) == 0.5
