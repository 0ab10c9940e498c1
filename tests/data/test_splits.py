import numpy as np
import pandas as pd
import pytest

from lapbench import UserError
from lapbench.data.splits import SplitParams, stratified_split

PARAMS = SplitParams(
    seed=0,
    val=0.2,
    test=0.3,
    min_cases=3,
    repeats=0,
    folds=5,
    group_by=None,
    lists=None,
    ties="even",
    shuffle_grades=False,
)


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
