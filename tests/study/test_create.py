import errno
import os
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from ruamel.yaml import YAML

from lapbench.core.errors import Problems
from lapbench.core.files import Cache
from lapbench.core.params import Params, load_yaml
from lapbench.data.inventory import DataParams, Wanted, take_inventory
from lapbench.study.check import check_params
from lapbench.study.create import change_params
from lapbench.study.template import PACKAGE, preset_names
from lapbench.video.frames import SYNTHETIC_TAG
from tests.builders import write_video
from tests.imports import ROOT


@pytest.mark.parametrize("preset", preset_names())
def test_presets_are_valid_and_keep_the_data_path_out_of_git(cli, tmp_path, preset):
    (tmp_path / "private ward").mkdir()
    assert cli("init", "study", "--preset", preset, "--data", "private ward")[0] == 0
    problems, params = Problems(), Params.load(tmp_path / "study/params.yaml")
    check_params(params, problems)
    assert problems.messages == []
    assert params.values["scales"] == (["length"] if preset == "cholec80" else [])
    assert params.values["frames"]["window_s"] == 60
    assert subprocess.run(["git", "-C", "study", "grep", "-q", "private ward"]).returncode == 1
    assert subprocess.check_output(["git", "-C", "study", "status", "--porcelain"]) == b""


def test_init_and_upgrade_overwrite_nothing_of_the_users(cli, tmp_path):
    cli("init", "study")
    params, script = tmp_path / "study/params.yaml", tmp_path / "study/stages/apm.py"
    params.write_text(mine := params.read_text().replace("k: 2 ", "k: 5 "))
    script.write_text("# mine")
    assert "not empty" in cli("init", "study")[2]
    assert "commit them first" in cli("init", "study", "--upgrade")[2]
    subprocess.run(["git", "-C", "study", "commit", "-qm", "Mine", "stages"], check=True)
    assert cli("init", "study", "--upgrade")[0] == 0
    assert (params.read_text(), script.read_text()) == (mine, "# mine")


def test_check_lists_every_problem_at_once(cli, tmp_path):
    (data := tmp_path / "data").mkdir()
    write_video(data / "a.mp4", [0, 1])
    (data / "copy.mp4").write_bytes((data / "a.mp4").read_bytes())
    (data / "empty.mp4").touch()
    (data / "grades.csv").write_text("case,scale,grade\na,nassar,7\nlost,nassar,1\n")
    (data / "boxes.csv").write_text("case,frame,time_s,width,height,x1,y1,x2,y2,tool\na,0,0,640,480,1,1,9,9,graspr\n")
    cli("init", "study", "--data", "data")
    params = tmp_path / "study/params.yaml"
    params.write_text(params.read_text().replace("  heads:", "  haeds:"))
    status, _, error = cli("check", "study")
    assert status == 2
    for fault in (
        "did you mean heads?",
        "line 2: grade 7 is not on the nassar scale",
        "no video or stills are named lost",
        "did you mean grasper?",
        "is 320×240 pixels, not 640×480",
        "copy is the same recording",
        "empty.mp4: cannot be read",
    ):
        assert fault in error


def test_a_wheel_makes_the_same_study_as_the_checkout(cli, tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    script = "import lapbench; assert 'site' in lapbench.__file__; lapbench.init('from_wheel')"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, check=True)
    cli("init", "from_checkout")
    trees = [
        subprocess.check_output(["git", "-C", name, "ls-tree", "-r", "HEAD"], text=True)
        for name in ("from_wheel", "from_checkout")
    ]
    assert trees[0] == trees[1] and trees[0].count("dvc.yaml") == 1


def test_a_broken_opencv_gets_the_command_that_mends_it(tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    (tmp_path / "t.txt").write_text("1,1,1,1,9,9\n")
    done = subprocess.run(
        [sys.executable, "-m", "lapbench", "score", "tracks", "t.txt", "t.txt"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "install 'opencv-python-headless" in done.stderr and "Traceback" not in done.stderr


def test_the_phantoms_tag_does_not_make_a_file_name_public(tmp_path):
    for number, name in enumerate(["Zebedee", "synthetic_001"]):
        write_video(tmp_path / f"{name}.mp4", [0, 1 + number], comment=SYNTHETIC_TAG)
    data = DataParams(folder="", format="lapbench", stills_fps=25, terms="")
    found = take_inventory(tmp_path, data, Wanted({}, None, [], None), Cache(tmp_path / ".cache", ""), Problems())
    assert [case[:5] for case in found.catalog.cases] == ["case_", "synth"]


def test_a_study_from_a_later_release_is_refused_and_an_upgrade_adds_new_settings(cli, tmp_path):
    cli("init", "study")
    params = tmp_path / "study/params.yaml"
    params.write_text((text := params.read_text()).replace("format: 1 ", "format: 2 "))
    assert "is in format 2" in cli("check", "study")[2]
    params.write_text(text.replace("  folds: 5 ", "  # folds: 5 "))
    assert cli("check", "study")[0] == 2 and cli("init", "study", "--upgrade")[0] == cli("check", "study")[0] == 0


def test_a_full_disk_leaves_nothing_that_passes_for_whole(tmp_path):
    def fill_the_disk(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        Cache(tmp_path, "").get("key", ".txt", fill_the_disk)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", sorted((PACKAGE / "presets").iterdir()), ids=lambda path: path.stem)
def test_a_preset_changes_what_it_names_and_nothing_else(path, params):
    def leaves(values):
        return pd.json_normalize(values).iloc[0].to_dict()

    changed = YAML(typ="safe").load(change_params(params.path, [load_yaml(path)]))
    assert leaves(changed) == leaves(params.values) | leaves(load_yaml(path))


def test_a_list_that_dvc_wrote_as_a_block_can_be_changed(tmp_path):
    (path := tmp_path / "p.yaml").write_text("a:\n  b:    # why\n  - 1\n  c: 2\n\nd:\n  e: 3\n  f: 4\n")
    for new in ([], [5, 6]):
        changed = YAML(typ="safe").load(change_params(path, [{"a": {"b": new}}]))
        assert changed == {"a": {"b": new, "c": 2}, "d": {"e": 3, "f": 4}}
