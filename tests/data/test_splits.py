import pandas as pd
import pytest

from lapbench import UserError
from lapbench.data.splits import HoldoutParams, SplitParams, holdout_split, stratified_split

PARAMS = SplitParams(seed=0, val=0.2, test=0.3, min_cases=3)


def votes(*counts):
    return pd.DataFrame(
        [(f"{grade}_{n}", grade) for grade, count in enumerate(counts, 1) for n in range(count)],
        columns=["case", "grade"],
    )


def test_each_grade_is_split_by_its_shares_and_a_rare_one_is_dropped():
    counts = stratified_split(votes(20, 3, 2), PARAMS, "s").groupby(["grade", "part"]).size()
    assert counts[1].to_dict() == {"train": 10, "val": 4, "test": 6}
    assert counts[2].to_dict() == {"train": 1, "val": 1, "test": 1}
    assert counts[3].to_dict() == {"rare": 2}


def test_row_order_does_not_matter_and_the_seed_does():
    def parts(table, params):
        return stratified_split(table, params, "s").set_index("case")["part"].to_dict()

    assert parts(votes(20, 20), PARAMS) == parts(votes(20, 20)[::-1], PARAMS)
    assert parts(votes(20, 20), PARAMS) != parts(votes(20, 20), PARAMS.model_copy(update={"seed": 1}))


def test_one_usable_grade_is_refused():
    with pytest.raises(UserError, match=r"needs two grades.*grade 2: 2"):
        stratified_split(votes(20, 2), PARAMS, "s")


def test_holdout_takes_named_cases_and_shares():
    parts = holdout_split(list("abcdefghij"), HoldoutParams(seed=0, val=0.2, test=["a"], fps=1))
    assert parts["a"] == "test"
    assert pd.Series(parts).value_counts().to_dict() == {"train": 7, "val": 2, "test": 1}


@pytest.mark.parametrize(
    ("cases", "val", "message"), [("abc", ["a"], "twice"), ("abc", ["z"], "names z"), ("ab", 0.2, "too few")]
)
def test_impossible_holdouts_are_refused(cases, val, message):
    with pytest.raises(UserError, match=message):
        holdout_split(list(cases), HoldoutParams(seed=0, val=val, test=["a"], fps=1))
