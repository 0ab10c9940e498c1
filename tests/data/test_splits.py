import numpy as np
import pandas as pd
import pytest

from lapbench import UserError
from lapbench.data.splits import HoldoutParams, SplitParams, holdout_split, stratified_split

PARAMS = SplitParams(seed=0, val=0.2, test=0.3, min_cases=3, repeats=0, folds=5, group_by=None, shuffle_grades=False)


def votes(*counts):
    rows = [(f"{grade}_{n}", grade) for grade, count in enumerate(counts, 1) for n in range(count)]
    table = pd.DataFrame(rows, columns=["case", "grade"])
    return table.assign(key=table["case"], group=table["case"])


def split(table, ledger=None, **changes):
    return stratified_split(table, PARAMS.model_copy(update=changes), "s", {} if ledger is None else ledger)


def parts(table):
    return table.set_index(["repeat", "fold", "case"])["part"].to_dict()


def test_each_grade_is_split_by_its_shares_and_a_rare_one_is_dropped():
    counts = split(votes(20, 3, 2)).groupby(["grade", "part"]).size()
    assert counts[1].to_dict() == {"train": 10, "val": 4, "test": 6}
    assert counts[2].to_dict() == {"train": 1, "val": 1, "test": 1}
    assert counts[3].to_dict() == {"rare": 2}


def test_row_order_does_not_matter_and_the_seed_does():
    assert parts(split(votes(20, 20))) == parts(split(votes(20, 20)[::-1])) != parts(split(votes(20, 20), seed=1))


def test_one_usable_grade_is_refused():
    with pytest.raises(UserError, match=r"needs two grades.*grade 2: 2"):
        split(votes(20, 2))


def test_cross_validation_tests_each_case_once_a_repeat_in_even_folds():
    tested = split(votes(20, 10, 5), repeats=2).query("repeat > 0 and part == 'test'")
    assert (tested.groupby(["repeat", "case"]).size() == 1).all() and len(tested) == 70
    assert tested.groupby(["repeat", "fold", "grade"]).size().tolist() == [4, 2, 1] * 10
    assert tested.groupby("case")["fold"].nunique().max() == 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("groups", [None, 9])
def test_a_growing_study_moves_no_case_and_splits_no_group(seed, groups):
    rng, ledger, before = np.random.default_rng(seed), {}, {}
    cases = votes(40, 25, 10, 5).sample(frac=1, random_state=seed)
    if groups:
        cases["group"] = rng.integers(groups, size=len(cases)).astype(str)
    for count in (30, 31, 50, 80):
        table = split(cases[:count], ledger, repeats=1).query("part != 'rare'")
        assert before.items() <= parts(table).items()
        assert (table.merge(cases).groupby(["repeat", "fold", "group"])["part"].nunique() == 1).all()
        before = parts(table)
    if not groups:
        assert table.query("repeat == 0 and part == 'test'").groupby("grade").size().tolist()[:3] == pytest.approx(
            [12, 7.5, 3], abs=1
        )


def test_too_few_groups_and_regrouped_cases_are_refused():
    with pytest.raises(UserError, match="2 cases or groups cannot fill 3 parts"):
        split(votes(9, 9).assign(group=["x", "y"] * 9))
    split(votes(9, 9), ledger := {})
    with pytest.raises(UserError, match="groups have changed"):
        split(votes(9, 9).assign(group=["x", "y", "z"] * 6), ledger)


def boxes(cases, rare=""):
    rows = [(case, frame, "bipolar" if case in rare and frame else "hook") for case in cases for frame in range(10)]
    return pd.DataFrame(rows, columns=["case", "frame", "tool"])


def holdout(table, kind="operation", **changes):
    return table.assign(
        part=holdout_split(table, HoldoutParams(**{"seed": 0, "val": 0.2, "test": 0.2, "fps": 1} | changes), kind)
    )


def test_holdout_takes_named_cases_and_shares():
    parts = holdout(boxes("abcdefghij"), test=["a"]).groupby("case")["part"].first()
    assert parts["a"] == "test" and parts.value_counts().to_dict() == {"train": 7, "val": 2, "test": 1}


@pytest.mark.parametrize("seed", range(10))
def test_no_operation_is_on_both_sides_and_a_rare_tool_is(seed):
    table = holdout(boxes("abcdefghij", rare="cfh"), seed=seed)
    assert (table.groupby("case")["part"].nunique() == 1).all()
    assert {"train", "test"} <= set(table.loc[table["tool"] == "bipolar", "part"])


def test_folds_test_every_operation_once_and_the_papers_split_mixes_them():
    table = boxes("abcdefghij")
    tested = [set(holdout(table, f"fold_{fold}_of_4").query("part == 'test'")["case"]) for fold in (1, 2, 3, 4)]
    assert sorted(case for cases in tested for case in cases) == list("abcdefghij")
    by_frame = holdout(table, "frame")
    assert by_frame["part"].value_counts().to_dict() == {"train": 70, "val": 15, "test": 15}
    assert by_frame.groupby("case")["part"].nunique().max() > 1


@pytest.mark.parametrize(
    ("cases", "val", "message"), [("abc", ["a"], "twice"), ("abc", ["z"], "names z"), ("ab", 0.2, "too few")]
)
def test_impossible_holdouts_are_refused(cases, val, message):
    with pytest.raises(UserError, match=message):
        holdout(boxes(cases), val=val, test=["a"])
