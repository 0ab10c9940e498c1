import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from lapbench.motion.skill import comparable, correlations, figures_of


def test_without_grades_it_is_spearmans_and_more_figures_widen_it():
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({"skill": rng.integers(1, 6, 40), "surgeon": range(40)}, index=list(map(str, range(40))))
    figures = pd.DataFrame({f"{name}_s": cases["skill"] + 2 * rng.standard_normal(40) for name in "abcde"})
    (alone,), together = correlations(figures[["a_s"]], cases), correlations(figures, cases)[0]
    assert alone["rho"] == pytest.approx(spearmanr(figures["a_s"], cases["skill"]).statistic)
    assert (
        together["interval"][0] < alone["interval"][0] < alone["rho"] < alone["interval"][1] < together["interval"][1]
    )


def test_what_only_follows_the_grade_has_no_correlation_within_it():
    cases = pd.DataFrame({"grade": np.repeat([1, 2], 4), "skill": [1, 2, 1, 2, 3, 4, 3, 4]})
    assert correlations(pd.DataFrame({"a_s": [1, 1, 2, 2, 3, 3, 4, 4]}), cases)[0]["rho"] == pytest.approx(0)


def test_a_surgeons_many_cases_are_not_taken_for_evidence():
    rng, surgeon = np.random.default_rng(0), np.repeat(range(8), 6)
    covered = []
    for _ in range(60):
        cases = pd.DataFrame({"surgeon": surgeon, "skill": rng.standard_normal(8)[surgeon]})
        figure = pd.DataFrame({"a_s": rng.standard_normal(8)[surgeon] + 0.2 * rng.standard_normal(48)})
        low, high = correlations(figure, cases)[0]["interval"]
        covered.append(low < 0 < high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("surgeons", [{}, {"surgeon": [*"abcdefg", None]}, {"surgeon": [*"abcdefg", " "]}])
def test_there_is_no_interval_unless_every_case_names_its_surgeon(surgeons):
    cases = pd.DataFrame({"skill": range(8), **surgeons})
    (row,) = correlations(pd.DataFrame({"idle_s": [1, 0, 2, 3, 5, 4, 6, 7]}), cases)
    assert (row["interval"], row["surgeons"]) == (None, None)
    assert row["rho"] == pytest.approx(1 - 6 * 4 / (8 * 63))


def test_figures_that_grow_as_the_camera_nears_are_not_compared():
    kept = ["duration_s", "path_length_mm", "velocity_mm_s", "idle_share", "movements", "economy", "sparc"]
    left = ["path_length", "total_path", "velocity", "jerk", "working_area", "camera_motion", "views_per_s"]
    figures = pd.DataFrame(dict.fromkeys(left + kept, range(5)))
    assert list(comparable(figures)) == kept
    assert [row["name"] for row in correlations(figures, pd.DataFrame({"skill": range(5)}))] == kept


def test_nearly_equal_frame_rates_make_one_cohort():
    apms = {"duration_s": 9, "tool_changes": 0, "corrected": None, "width": 854, "height": 480, "pixel": {}}
    slow, one, half = (figures_of(apms | {"fps": fps})[0] for fps in (0.988, 1.0, 0.5))
    assert slow == one != half
