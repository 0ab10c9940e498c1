"""Foreign files in every command's way, and an analysis that is cut short or repeated."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import lapbench
from lapbench.analysis.case import CaseAnalysis
from lapbench.data.boxes import read_boxes, write_boxes
from lapbench.detection import yolo
from tests.builders import box_table, write_video
from tests.detection.networks import random_transformer

TIMES = np.arange(10) / 5
MINE = b"the user's own work"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """An untrained detector, which runs in torch: what it finds does not matter here."""
    network = yolo.tasks.DetectionModel("yolo11n.yaml", nc=1, verbose=False).eval().fuse(verbose=False)
    network.names = {0: "grasper"}
    path = tmp_path_factory.mktemp("weights") / "detector.pt"
    torch.save({"model": network, "train_args": {"task": "detect", "imgsz": 64}}, path)
    return path


def film(path, brightness):
    path.parent.mkdir(exist_ok=True)
    write_video(path, TIMES, np.full((len(TIMES), 48, 64, 3), (brightness, 40, 40), np.uint8))


@pytest.fixture
def ward(tmp_path):
    film(tmp_path / "ward/a.mp4", 150)
    film(tmp_path / "ward/b.mp4", 200)
    write_boxes(tmp_path / "t.csv", box_table(TIMES, ("hook", 1, 100 + 50 * TIMES, 100)))
    (tmp_path / "p.csv").write_text("case,window,truth,p_1,p_2\na,1,1,0.9,0.1\nb,1,2,0.2,0.8\n")
    return tmp_path / "ward"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


# Each command, and a file that it writes.
COMMANDS = {
    "detect ward --weights W --out out/b.csv": "b.csv",
    "detect ward --weights W --fps 1 --out boxes.csv --masks out": "a_000000.png",
    "track t.csv --out out/t.csv": "t.csv",
    "convert t.csv --out out/t.csv": "t.csv",
    "convert t.csv --to mot --out out": "a.txt",
    "score grades p.csv --report out/page.html": "page.html",
    "apm t.csv --out out": "index.html",
    "export ward --weights W --frames 2 --out out": "cvat.zip",
    "analyze ward --weights W --out out": "a/tracks.csv",
    "analyze ward --weights W --overlay --out out": "a/overlay.mp4",
    "analyze ward/a.mp4 --weights W --out out": "index.html",
}
BYSTANDERS = ("notes.txt", "tables/mine.csv", "figures/mine.png", "a/tables/mine.csv", "a/figures/mine.png")


@pytest.mark.parametrize(("command", "written"), COMMANDS.items())
def test_a_command_replaces_only_its_own_unchanged_files(cli, ward, weights, tmp_path, monkeypatch, command, written):
    if "--masks" in command:
        weights = random_transformer(tmp_path / "masks.pt", 64)
        monkeypatch.setattr("lapbench.detection.detector.uses_gpu", lambda run: True)  # In torch: nothing to compile.
    arguments = [weights if word == "W" else word for word in command.split()]
    out = tmp_path / "out"
    for name in (*BYSTANDERS, written):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(MINE)

    def refuses(cause):
        status, _, error = cli(*arguments)
        return status == 2 and f"{written}: {cause}" in error and (out / written).read_bytes() == MINE

    assert refuses("already exists")
    (out / written).unlink()
    assert [cli(*arguments)[0] for _ in range(2)] == [0, 0]
    (out / written).write_bytes(MINE)
    assert refuses("has been changed")
    assert {(out / name).read_bytes() for name in BYSTANDERS} == {MINE}


def test_a_video_is_never_written_over_and_results_are_never_footage(cli, ward, weights):
    before = contents(ward)
    assert cli("detect", "ward", "--weights", weights, "--out", "ward/a.mp4")[0] == 2 and contents(ward) == before
    for _ in range(2):
        assert cli("analyze", "ward", "--weights", weights, "--overlay", "--out", "ward/results")[0] == 0
    assert sorted(path.parent.name for path in ward.glob("results/*/apm.json")) == ["a", "b"]


@pytest.fixture
def measured(monkeypatch, run):
    """The cases that are measured, in this process."""
    names = []
    measure = CaseAnalysis.measure
    monkeypatch.setattr(
        CaseAnalysis, "measure", lambda self, case, *rest: names.append(case.name) or measure(self, case, *rest)
    )
    monkeypatch.setattr(type(run), "cores", 1)
    return names


def test_only_what_changed_is_redone_and_a_failed_rerun_loses_nothing(cli, ward, weights, tmp_path, measured):
    def redone(*more, status=0):
        measured.clear()
        assert cli("analyze", "ward", "--weights", weights, "--out", "out", *more)[0] == status
        return measured

    assert redone() == ["a", "b"] and redone() == []
    (ward / "a.mp4").touch()
    assert redone() == []
    film(ward / "b.mp4", 220)
    film(ward / "c.mp4", 120)
    assert redone() == ["b", "c"]
    (ward / "intervals.csv").write_text("case,start_s,end_s,kind\na,0,1,excluded\n")
    assert redone() == ["a"] and read_boxes(tmp_path / "out/a/tracks.csv")["time_s"].min() == 1
    assert redone("--conf", "0.5") == ["a", "b", "c"]

    before = contents(tmp_path / "out")
    status, _, error = cli("analyze", "ward/a.mp4", "--weights", weights, "--out", "out")
    assert status == 2 and "holds results of b, c" in error and contents(tmp_path / "out") == before
    (ward / "b.mp4").write_text("no video")
    assert redone("--conf", "0.5", status=2) == []
    assert (tmp_path / "out/b/tracks.csv").read_bytes() == before["b/tracks.csv"]
    assert "b are from an earlier run" in (tmp_path / "out/index.html").read_text()
    (ward / "b.mp4").unlink()
    shutil.rmtree(tmp_path / "out/b")
    assert redone("--conf", "0.5") == [] and "b/index.html" not in (tmp_path / "out/index.html").read_text()


KILLED_IN_THE_SECOND_CASE = """
import os, sys, lapbench

def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("b/apm.json"):
        os.kill(os.getpid(), 9)

sys.addaudithook(kill)
lapbench.analyze("ward", "out", weights=sys.argv[1])
"""


def test_a_killed_analysis_keeps_its_finished_case_and_goes_on(cli, ward, weights, tmp_path, measured):
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert subprocess.run([sys.executable, "-c", KILLED_IN_THE_SECOND_CASE, weights], env=environment).returncode == -9
    assert (tmp_path / "out/a/apm.json").exists() and not (tmp_path / "out/b").exists()
    assert cli("analyze", "ward", "--weights", weights, "--out", "out")[0] == 0 and measured == ["b"]
    assert list(json.loads((tmp_path / "out/b/apm.json").read_text())) == ["b"]
    assert not list(tmp_path.glob("out/**/*partial*"))


def test_analyze_says_when_the_installed_code_is_not_the_studys(cli, ward, weights, tmp_path):
    lapbench.init("study", data=ward)
    module = tmp_path / "study/src/lapbench/core/files.py"
    for line, differs in (("# A comment\n", False), ("VALUE = 1\n", True)):
        module.write_text(module.read_text() + line)
        status, _, error = cli("analyze", "ward/a.mp4", "--study", "study", "--weights", weights, "--out", "out")
        assert status == 0 and ("they differ in core/files.py" in error) == differs
        assert ("they differ in" in (tmp_path / "out/index.html").read_text()) == differs
