"""Reading activity, outcomes and split lists, and the vote."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import lapbench
from lapbench import UserError
from lapbench.data.activity import at_samples, find_activity, read_activity, with_signals
from lapbench.data.boxes import write_boxes
from lapbench.data.outcomes import Length, Number, YesNo, read_outcome
from lapbench.data.split_lists import read_split_lists
from lapbench.data.splits import SplitParams, split_scale
from lapbench.data.votes import disagreements, vote
from lapbench.difficulty.raters import rater_agreement
from tests.builders import box_table


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def ratings_of(*raters):
    rows = [(f"c{case}", f"r{at}", grade) for at, grades in enumerate(raters) for case, grade in enumerate(grades)]
    return pd.DataFrame(rows, columns=["case", "rater", "grade"])


def test_rows_are_averaged_within_a_second_and_held_until_the_next(tmp_path):
    text = "Time_s;Hook;Phase\n0:01;yes;Preparation\n1,5;no;Preparation\n4;;ClippingCutting\n"
    signals = read_activity(written(tmp_path / "a.csv", text)).signals
    np.testing.assert_array_equal(signals["hook"], [np.nan, 0.5, 0, 0, np.nan])
    np.testing.assert_array_equal(signals["phase=clipping_cutting"], [np.nan, 0, 0, 0, 1])


def test_a_phase_not_reached_is_absent_and_a_missing_column_unknown(tmp_path):
    signals = read_activity(written(tmp_path / "a.csv", "time_s,phase\n0,a\n1,a\n")).signals
    np.testing.assert_array_equal(with_signals(signals, ["phase=b", "hook"]), [[0, np.nan]] * 2)


def test_samples_start_with_the_operation_and_know_nothing_of_excluded_time():
    samples = at_samples(pd.DataFrame({"second": range(8)}), 2.6, 99, 1, [(4.5, 6)])
    np.testing.assert_array_equal(samples[:, 0], [2, 3, np.nan, np.nan, 6, 7])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,hook\n0,1\n0,0\n", "listed twice"),
        ("time_s,hook\n0,1\n1,1\n2,l\n", "is not a number"),
        ("time_s,hook\n0,1\n90000000,1\n", "times count in seconds"),
        ("time_s,hook\n0,1e9\n", "larger unit"),
        ("case,time_s,hook\na,0,1\nb,1,1\n", "several cases"),
    ],
)
def test_bad_activity_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_activity(written(tmp_path / "a.csv", text))


def test_cholec80s_phases_read_the_same_whole_or_as_changes(tmp_path):
    written(tmp_path / "tool_annotations/video01-tool.txt", "Frame\tSpecimenBag\n0\t0\n25\t0\n50\t1\n")
    whole = "".join(f"{frame}\t{'A' if frame < 30 else 'B'}\n" for frame in range(51))
    for rows in (whole, "0\tA\n30\tB\n50\tB\n"):
        written(tmp_path / "phase_annotations/video01-phase.txt", "Frame\tPhase\n" + rows)
        signals = find_activity(tmp_path)["video01"]().signals
        assert signals.to_dict("list") == {"specimen_bag": [0, 0, 1], "phase=a": [1, 1, 0], "phase=b": [0, 0, 1]}


def test_tracks_become_a_models_activity(tmp_path):
    times_s = np.arange(30) / 10
    write_boxes(
        tmp_path / "t.csv", box_table(times_s, ("hook", 1, np.where(times_s < 1.5, 100 + 85.4 * times_s, np.nan), 99))
    )
    activity = read_activity(*lapbench.activity(tmp_path / "t.csv", tmp_path / "activity"))
    assert activity.source == "model"
    assert activity.signals["hook"].tolist() == [1, 0.5, 0] and not activity.signals["grasper"].any()
    np.testing.assert_allclose(activity.signals["tip_speed"], [0.1, 0.1, np.nan], atol=1e-3)


def test_outcomes_are_read_as_typed(tmp_path):
    path = written(tmp_path / "cases.csv", "case;Open;Blood loss\na;Yes;1,5\nb;0;\nc;;0\n")
    assert read_outcome(path, YesNo(kind="yes_no", column="open")).to_dict() == {"a": 1, "b": 0}
    loss = Number(kind="number", column="Blood loss", unit="ml", log=False, classes=2)
    assert read_outcome(path, loss).to_dict() == {"a": 1.5, "c": 0}
    with pytest.raises(UserError, match="no logarithm"):
        read_outcome(path, loss.model_copy(update={"log": True}))
    with pytest.raises(UserError, match="is not yes or no"):
        read_outcome(path, YesNo(kind="yes_no", column="blood_loss"))


def test_the_vote_takes_the_majority_or_the_middle():
    assert vote(ratings_of([1, 1, 2], [1, 3, 4], [5, 4, 3]))["grade"].tolist() == [1, 3, 3]
    assert vote(ratings_of([2, 3], [4, 3])).to_numpy().tolist() == [["c0", 3, False], ["c1", 3, True]]


def test_two_raters_disagreements_go_both_ways_whatever_their_order():
    votes = vote(ratings_of([2] * 2000, [3] * 2000))
    assert votes["grade"].mean() == pytest.approx(2.5, abs=0.035)  # Three standard errors.
    assert votes.equals(vote(ratings_of([3] * 2000, [2] * 2000)))
    assert vote(ratings_of([2], [3]), "lower")["grade"].item() == 2


def test_the_real_parkland_raters(real_data):
    table = pd.read_csv(real_data / "parkland/cv_results.csv")
    ratings = ratings_of(table["gt"], table["pgs_surg2"])
    agreement = rater_agreement(ratings, vote(ratings))
    assert agreement.vote_mean == pytest.approx(ratings["grade"].mean(), abs=0.05)
    assert agreement.kappa == pytest.approx(cohen_kappa_score(table["gt"], table["pgs_surg2"]))
    assert (agreement.cases, round(agreement.qwk, 4)) == (195, 0.8281)
    assert len(disagreements(ratings, vote(ratings))) == (table["gt"] != table["pgs_surg2"]).sum()


NAMES = [f"c{number}" for number in range(30)]
CASES = pd.DataFrame({"case": NAMES, "video": NAMES, "key": NAMES, "group": NAMES})


def test_a_numbers_cuts_come_from_each_folds_training_cases(params):
    values = pd.DataFrame({"case": NAMES, "value": np.random.default_rng(0).lognormal(3, 1, 30)})
    settings = params.read("split", SplitParams).model_copy(update={"repeats": 2})
    split = split_scale(values, CASES, settings, "s", {}, None, Length(kind="length", classes=3))
    for _, fold in split.groupby(["repeat", "fold"]):
        low, high = np.percentile(fold.query("part == 'train'")["value"], [100 / 3, 200 / 3])
        assert (fold["grade"] == 1 + (fold["value"] > low) + (fold["value"] > high)).all()
    assert (split.groupby("case")["grade"].nunique() > 1).any()


def listed(params, path, cases=CASES):
    settings = params.read("split", SplitParams).model_copy(update={"lists": path.name})
    return split_scale(ratings_of([1, 2] * 15), cases, settings, "s", {}, read_split_lists(path, ["s"]), None)


def test_a_users_lists_are_followed_exactly(params, tmp_path):
    parts = ["train"] * 20 + ["val"] * 4 + ["test"] * 6
    table = pd.DataFrame({"Video": NAMES, "Split": parts, "Fold": np.arange(30) % 3})
    table.replace("val", "Validation").to_csv(tmp_path / "mine.csv", index=False)
    for part, rows in table.groupby("Split"):
        written(tmp_path / "lists" / f"{part}.txt", "\r\n".join(rows["Video"]))
    for path in (tmp_path / "lists", tmp_path / "mine.csv"):
        split = listed(params, path)
        assert split.query("repeat == 0").set_index("case")["part"][NAMES].tolist() == parts
    assert set(split.query("fold == 2 and part == 'test'")["case"]) == set(NAMES[1::3])
    with pytest.raises(UserError, match="one group"):
        listed(params, tmp_path / "mine.csv", CASES.assign(group=["x", "y"] * 15))
    for rows, message in ((table[1:], "no part for c0"), (pd.concat([table, table[:1]]), "lists c0 twice")):
        rows.to_csv(tmp_path / "mine.csv", index=False)
        with pytest.raises(UserError, match=message):
            listed(params, tmp_path / "mine.csv")
