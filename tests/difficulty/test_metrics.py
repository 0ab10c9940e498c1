import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from lapbench.difficulty import metrics
from lapbench.difficulty.controls import blind_controls
from lapbench.difficulty.predictions import Predictions
from lapbench.difficulty.raters import human_scores


def answers(*grades, confidence=1.0):
    """One case that names these of two grades, window by window."""
    return np.where(np.eye(2)[list(grades)], confidence, 1 - confidence)[None]


def test_always_right_has_the_known_mean_es():
    assert metrics.mean_es(np.array([0]), answers(*[0] * 18), 0.7) == pytest.approx(0.971605, abs=1e-6)


def test_es_by_hand():
    # The first hit is at window 2 of 6, and windows 4, 5 and 6 hit too: S is 0, 1/3 and 3/5.
    assert metrics.mean_es(np.array([0]), answers(1, 0, 1, 0, 0, 0), 0.7) == pytest.approx(
        (4 + (1 / 3 + 3 / 5) / 3) / 6
    )
    assert metrics.mean_es(np.array([0]), answers(0, 0, confidence=0.7), 0.7) == 0


@pytest.mark.parametrize(("grades", "expected"), [((0, 1, 0, 0), 0.5), ((0, 0, 0, 1), 0), ((0, 0), 1)])
def test_settle(grades, expected):
    assert metrics.settle(np.array([0]), answers(*grades)) == expected


@pytest.mark.parametrize(
    ("grades", "random", "dice", "in_turn"), [(5, 0.097, 0.73, 0.83), (4, 0.214, 0.79, 0.86), (3, 0.465, 0.84, 0.89)]
)
def test_controls_have_their_known_mean_es(grades, random, dice, in_turn):
    like = Predictions(
        list(map(str, range(120))), list(range(grades)), np.arange(120) % grades, np.zeros((120, 18, grades))
    )
    scores = blind_controls(like, np.arange(grades), 0.7)
    assert scores["random"]["mean_es"] == pytest.approx(random, abs=0.006)
    assert [scores[name]["mean_es"] for name in ("dice", "in_turn")] == pytest.approx([dice, in_turn], abs=0.008)


@pytest.mark.parametrize("seed", range(5))
def test_agreement_matches_scikit_learn_when_a_grade_is_absent(seed):
    truth, predicted = np.random.default_rng(seed).choice([0, 1, 3, 4], (2, 40))
    scores = metrics.score(truth, np.eye(5)[predicted][:, None], 0.7)
    assert scores["f1"] == pytest.approx(f1_score(truth, predicted, labels=range(5), average="macro", zero_division=0))
    assert scores["qwk"] == pytest.approx(cohen_kappa_score(truth, predicted, labels=range(5), weights="quadratic"))


def test_kappa_of_one_grade_is_undefined():
    assert metrics.score(np.array([0]), answers(0, 0), 0.7)["qwk"] is None


def test_calibration_error_by_hand():
    # Confidence 0.9 is right once in two, and confidence 0.6 both times.
    probabilities = np.concatenate([answers(0, 1, confidence=0.9), answers(0, 0, confidence=0.6)])
    scores = metrics.score(np.array([0, 0]), probabilities, 0.7)
    assert scores["ece"] == pytest.approx((0.4 + 0.4) / 2)
    assert scores["log_loss"] == pytest.approx(-np.log([0.9, 0.1, 0.6, 0.6]).mean())


def test_human_rows_by_hand():
    given = {"x": [1, 2, 2, 1], "y": [1, 2, 1, 1], "z": [1, 1, 2, 1]}
    ratings = pd.DataFrame(given).rename_axis("case").reset_index().melt("case", var_name="rater", value_name="grade")
    scores = human_scores(ratings, pd.DataFrame({"case": range(4), "grade": [1, 2, 2, 1]}))
    assert scores["rater_vote"]["top1"] == pytest.approx((1 + 0.75 + 0.75) / 3)
    assert scores["rater_rater"]["top1"] == pytest.approx((0.75 + 0.75 + 0.5) / 3)


@pytest.mark.parametrize(
    ("column", "expected"), [("pgs_surg2", (0.6564, 0.6676, 0.8281)), ("pgs_combo", (0.5077, 0.4599, 0.6900))]
)
def test_parkland_figures(real_data, cli, column, expected):
    rows = pd.read_csv(real_data / "parkland/cv_results.csv")
    table = pd.DataFrame({"case": rows["name"], "window": 1, "truth": rows["gt"], "fold": rows["fold"]})
    table.assign(**{f"p_{grade}": (rows[column] == grade) * 1 for grade in range(1, 6)}).to_csv("p.csv", index=False)
    scores = json.loads(cli("score", "grades", "p.csv", "--json")[1])
    assert (scores["top1"], scores["f1"], scores["qwk"]) == pytest.approx(expected, abs=5e-5)


TABLE = "case,window,truth,p_4,p_1\na,2,4,.9,.1\na,1,4,.1,.9\nb,1,1,.2,.8\nb,2,1,.2,.8\n"


def test_row_and_column_order_do_not_matter(cli, tmp_path):
    (tmp_path / "p.csv").write_text(TABLE)
    scores = json.loads(cli("score", "grades", "p.csv", "--json")[1])
    assert (scores["top1"], scores["settle"], scores["qwk"]) == (0.75, 0.75, 0.5)
    assert scores["confusion"] == [[2, 0], [1, 1]]
    assert [(row["cases"], row["top1"]) for row in scores["by_window"]] == [(2, 0.5), (2, 1)]
    assert scores["controls"]["frequencies"]["log_loss"] == pytest.approx(np.log(2))


def test_two_files_are_compared_on_the_same_cases_only(cli, tmp_path):
    (tmp_path / "p.csv").write_text(TABLE)
    (tmp_path / "q.csv").write_text(TABLE.replace(".1,.9", ".9,.1"))
    status, out, _ = cli("score", "grades", "p.csv", "--against", "q.csv", "--report", "page.html")
    assert status == 0 and "-0.2500" in out and "control: dice" in out
    assert "causality unchecked" in (tmp_path / "page.html").read_text()
    (tmp_path / "q.csv").write_text(TABLE.replace("b,", "c,"))
    assert "does not have the scales, cases" in cli("score", "grades", "p.csv", "--against", "q.csv")[2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a,1,4,.1,.9\n", "", "case a lacks some of windows 1 to 2"),
        (".1,.9", ".1,.5", "line 3: the probabilities do not sum to 1"),
        (".1,.9", "-1,2", "between 0 and 1"),
        ("a,1,4", "a,1,1", "two true grades"),
        ("a,1,4", "a,2,4", "this window twice"),
        ("a,1,4", "a,0,4", "count from 1"),
        (",1,.2", ",3,.2", "no p_ column"),
    ],
)
def test_bad_predictions_are_refused(cli, tmp_path, old, new, message):
    (tmp_path / "p.csv").write_text(TABLE.replace(old, new))
    status, out, error = cli("score", "grades", "p.csv")
    assert (status, out) == (2, "")
    assert "p.csv" in error and message in error
