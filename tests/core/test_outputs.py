import json
import shutil

import pytest

from lapbench import UserError
from lapbench.core.outputs import RECEIPTS, OutputFolder, check_output_file, output_file, output_folder, without_outputs


def write_file(path, text):
    with output_file(path) as partial:
        partial.write_text(text)


def write_folder(root, files, cases=("a",)):
    with output_folder(root, "test", cases) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_text(text)


def visible(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".lapbench" not in str(path.relative_to(root)))
    return {path.relative_to(root).as_posix(): path.read_text() for path in files}


def test_a_file_is_replaced_only_while_it_is_as_lapbench_wrote_it(tmp_path):
    out = tmp_path / "boxes.csv"
    out.write_text("mine")
    with pytest.raises(UserError, match="no record"):
        write_file(out, "first")
    out.write_text("")
    write_file(out, "first")
    write_file(out, "second")
    with pytest.raises(ZeroDivisionError), output_file(out) as partial:
        partial.write_text(str(1 / 0))
    assert visible(tmp_path) == {"boxes.csv": "second"}
    with pytest.raises(UserError, match="also an input"):
        check_output_file(out, [tmp_path / "." / "boxes.csv"])
    out.write_text("second, corrected")
    with pytest.raises(UserError, match="changed since"):
        write_file(out, "third")
    assert visible(tmp_path) == {"boxes.csv": "second, corrected"}


def test_a_folder_loses_only_its_own_unchanged_files_and_only_to_a_whole_result(tmp_path):
    write_folder(tmp_path, {"index.html": "1", "tables/old.csv": "1", "gone/old.csv": "1"})
    (tmp_path / "tables/mine.csv").write_text("mine")
    write_folder(tmp_path, {"index.html": "2"})
    expected = {"index.html": "2", "tables/mine.csv": "mine"}
    assert visible(tmp_path) == expected and not (tmp_path / "gone").exists()
    with pytest.raises(UserError, match=r"mine\.csv: already exists"):
        write_folder(tmp_path, {"index.html": "3", "tables/mine.csv": "3"})
    with pytest.raises(UserError, match="is a file, and a folder is needed"):
        write_folder(tmp_path, {"index.html": "3", "tables/mine.csv/deeper": "3"})
    with pytest.raises(UserError, match="holds results of a,"):
        write_folder(tmp_path, {"index.html": "3"}, cases=["b"])
    assert visible(tmp_path) == expected


def test_a_run_that_dies_while_files_move_can_be_run_again(tmp_path, monkeypatch):
    write_folder(tmp_path, {"a": "1", "b": "1"})

    def move_only_a(source, target):
        if target.name == "b":
            raise KeyboardInterrupt
        source.replace(target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "move", move_only_a)
        write_folder(tmp_path, {"a": "2", "b": "2"})
    write_folder(tmp_path, {"a": "3", "b": "3"})
    assert visible(tmp_path) == {"a": "3", "b": "3"}


def test_a_failed_first_run_leaves_no_folder_and_two_runs_never_share_one(tmp_path):
    with OutputFolder(tmp_path / "out"), pytest.raises(UserError, match="another lapbench command"):
        write_folder(tmp_path / "out", {"a": "1"})
    assert not list(tmp_path.iterdir())


def test_receipts_reach_nothing_outside_their_folder(tmp_path):
    write_folder(tmp_path / "out", {"a": "1"})
    (tmp_path / "out" / RECEIPTS).write_text(json.dumps({"test": {"files": {"../mine": ["0"]}}}))
    with pytest.raises(UserError, match="outside its folder"):
        write_folder(tmp_path / "out", {"a": "2"})


def test_results_are_told_from_the_footage_beside_them(tmp_path):
    write_folder(tmp_path, {"a/overlay.mp4": "1", "a_000001.png": "1"})
    (tmp_path / "a.mp4").write_text("footage")
    assert without_outputs(tmp_path / name for name in visible(tmp_path)) == [tmp_path / "a.mp4"]
