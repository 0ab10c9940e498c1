"""A study and its checkpoints, made by the code of the first release, under today's code."""

import json
import os
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest

import lapbench
from tests.imports import ROOT
from tests.pipeline.conftest import fetch_weights

RELEASE = "47bbbad"
TINY = {
    "scales": ["nassar"],
    "detectors": ["yolo11n", "dinov2"],
    "run": {"workers": 1, "precision": "fp32"},
    "phantom": {"cases": 14, "tracked_cases": 3, "tracked_fps": 1, "duration_s": [10, 11], "finding_onset_s": [1, 4]},
    "frames": {"size": 32, "w_max": 2},
    "split": {"min_cases": 3},
    "model": {"variants": ["gl_sca"]},
    "train": {"epochs": 1},
    "evidence": {"steps": 2},
    "detector": {"yolo11n": {"imgsz": 64, "epochs": 1}, "dinov2": {"imgsz": 64, "epochs": 1, "tuned_blocks": 0}},
}
# The stages run in one process, without DVC, which saves importing torch for each.
MAKE_STUDY = """
import json, os, runpy, sys
from pathlib import Path
import lapbench
from lapbench.study.create import change_params

assert "release" in lapbench.__file__
lapbench.init("study")
os.chdir("study")
sys.path.insert(0, os.getcwd())
Path("params.yaml").write_text(change_params(Path("params.yaml"), [json.loads(sys.argv[1])]))

def run(command):
    stage, *sys.argv[1:] = command.split()
    runpy.run_module(f"stages.{stage}", run_name="__main__", alter_sys=True)

run("phantom demo")
Path("work/phantom/demo").rename("../data")  # As a user's videos, which no later phantom replaces.
lapbench.init(".", data="../data", upgrade=True)
for stage in ("check", "frames", "features"):
    run(stage)
for stage in ("split", "train", "evidence", "controls", "evaluate"):
    run(f"{stage} nassar")
for name in ("yolo11n", "dinov2"):
    run(f"holdout {name} operation")
    run(f"detector {name} operation")
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    archived = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archived.returncode:
        pytest.skip(f"this checkout's history does not reach back to {RELEASE}")
    fetch_weights()
    folder = tmp_path_factory.mktemp("old")
    with tarfile.open(fileobj=BytesIO(archived.stdout)) as archive:
        archive.extractall(folder / "release", filter="data")
    environment = os.environ | {"PYTHONPATH": str(folder / "release/src")}
    subprocess.run([sys.executable, "-c", MAKE_STUDY, json.dumps(TINY)], cwd=folder, env=environment, check=True)
    (folder / "study/docs").mkdir()
    (folder / "study/stages/mine.py").write_text("print('mine')\n")
    graph = folder / "study/dvc.yaml"
    graph.write_text(graph.read_text().replace("\nplots:", "\n  mine:\n    cmd: python -m stages.mine\n\nplots:"))
    for command in (["add", "--all"], ["commit", "--quiet", "--message", "Results"]):
        subprocess.run(["git", "-C", folder / "study", *command], check=True)
    return folder / "study"


def test_before_its_upgrade_the_study_grades_as_it_did(study, tmp_path):
    best = json.loads((study / "results/difficulty/nassar.json").read_text())["best"]
    folder = study / "work/predictions/nassar" / ("evidence" if best == "evidence" else f"surgprod/{best}")
    expected = pd.read_csv(folder / "test.csv")[:2]
    case = expected["case"][0]
    lapbench.analyze(study.parent / f"data/videos/{case}.mp4", tmp_path, study=study)
    graded = pd.read_csv(tmp_path / case / "grades.csv")
    pd.testing.assert_frame_equal(graded.filter(like="p_"), expected.filter(like="p_"), atol=1e-4)
    assert (tmp_path / case / "apm.json").exists()


@pytest.mark.parametrize("name", ["surgprod/gl_sca.pt", "evidence.pt"])
def test_its_graders_open(study, name):
    from lapbench.difficulty.inference import load_model

    assert load_model(study / "models/difficulty/nassar" / name).card.synthetic


@pytest.mark.parametrize("name", ["yolo11n", "dinov2"])
def test_its_detectors_run(study, name):
    video = next(study.parent.glob("data/videos/*.mp4"))
    found = lapbench.detect(video, weights=study / f"models/detectors/{name}/operation.pt", study=study, conf=0)
    assert found["frame"].nunique() >= 10 and found["x1"].notna().any()


def sides(study):
    holdout = json.loads((study / "work/holdout/yolo11n/operation/parts.json").read_text())
    split = pd.read_csv(study / "work/splits/nassar.csv", keep_default_na=False)
    return {part: holdout[part] for part in ("train", "val", "test")}, split[["case", "part", "grade"]].to_dict(
        "records"
    )


def test_it_upgrades_and_runs_with_its_splits_unchanged(study):
    before = sides(study)
    lapbench.init(study, upgrade=True)
    lapbench.check(study)
    assert "stages.mine" in (study / "dvc.yaml").read_text() and (study / "stages/mine.py").exists()
    assert (study / "requirements.lock").read_bytes() == (ROOT / "requirements.lock").read_bytes()
    (study / "docs/patients.csv").write_text("name\n")
    assert subprocess.check_output(["git", "-C", study, "status", "--porcelain"]) == b""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["dvc", "repro", "split@nassar", "holdout@yolo11n-operation"]
    subprocess.run(command, cwd=study, env=environment, check=True)
    assert sides(study) == before
