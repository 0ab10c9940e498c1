import pytest

from lapbench import UserError
from lapbench.core.files import Cache, atomic
from lapbench.core.params import Params, RunParams


def test_a_number_as_dvc_writes_it_is_a_number(tmp_path):
    (tmp_path / "params.yaml").write_text("train:\n  lr: 1e-05\n")
    assert Params.load(tmp_path / "params.yaml").values == {"train": {"lr": 0.00001}}


def test_an_unknown_key_suggests_the_nearest(tmp_path):
    (tmp_path / "params.yaml").write_text("run: {devise: cpu}")
    with pytest.raises(UserError, match=r"params.yaml: run: unknown key devise \(did you mean device\?\)"):
        Params.load(tmp_path / "params.yaml").read("run", RunParams)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "a.txt") as partial:
        partial.write_text("ne")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_a_result_is_made_again_only_for_another_key_or_other_code(tmp_path):
    made = []
    for code, key in [("v1", "a"), ("v1", "a"), ("v1", "b"), ("v2", "a")]:
        Cache(tmp_path, code).get(key, ".txt", lambda path: made.append(path.write_text("x")))
    assert len(made) == 3
