import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from lapbench.motion.apm import tool_changes
from lapbench.motion.skill import correlations
from tests.builders import box_table


def test_without_grades_it_is_spearmans_and_more_figures_widen_it():
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({"skill": rng.integers(1, 6, 40)}, index=list(map(str, range(40))))
    figures = pd.DataFrame({name: cases["skill"] + 2 * rng.standard_normal(40) for name in "abcde"})
    (alone,), together = correlations(figures[["a"]], cases), correlations(figures, cases)[0]
    assert alone["rho"] == pytest.approx(spearmanr(figures["a"], cases["skill"]).statistic)
    assert (
        together["interval"][0] < alone["interval"][0] < alone["rho"] < alone["interval"][1] < together["interval"][1]
    )


def test_what_only_follows_the_grade_has_no_correlation_within_it():
    cases = pd.DataFrame({"grade": np.repeat([1, 2], 4), "skill": [1, 2, 1, 2, 3, 4, 3, 4]})
    assert correlations(pd.DataFrame({"a": [1, 1, 2, 2, 3, 3, 4, 4]}), cases)[0]["rho"] == pytest.approx(0)


def test_a_surgeons_many_cases_are_not_taken_for_evidence():
    rng, surgeon = np.random.default_rng(0), np.repeat(range(8), 6)
    covered = []
    for _ in range(60):
        cases = pd.DataFrame({"surgeon": surgeon, "skill": rng.standard_normal(8)[surgeon]})
        figure = pd.DataFrame({"a": rng.standard_normal(8)[surgeon] + 0.2 * rng.standard_normal(48)})
        low, high = correlations(figure, cases)[0]["interval"]
        covered.append(low < 0 < high)
    assert np.mean(covered) >= 0.9


def test_tool_changes_ignore_graspers_and_flicker():
    t = np.arange(40.0)
    working = box_table(t, ("hook", 1, 100 + t, 100 + t)).assign(
        tool=np.repeat(["hook", "clipper", "scissors", "hook"], [15, 10, 1, 14])
    )
    assert tool_changes(pd.concat([working, working.assign(tool="grasper")]), ["grasper"], 1) == 2
