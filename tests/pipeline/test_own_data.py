"""Studies on data that lies elsewhere."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

import lapbench
from tests.builders import write_video
from tests.data.files import without_tags

SMALL = {"frames": {"size": 64, "window_s": 5, "w_max": 2}, "split": {"min_cases": 3}, "train": {"epochs": 3}}
NAME = "Zebedee"


def film(data, number, seconds=11):
    images = np.random.default_rng(number).integers(256, size=(seconds, 64, 64, 3), dtype="u1")
    write_video(data / f"{NAME} {number}.MP4", range(seconds), images, title=NAME)


def grade(data, numbers):
    book = Workbook()
    for row in [["Case", "Patient", "Nassar"], *([f"{NAME} {number}", NAME, 1 + number % 2] for number in numbers)]:
        book.active.append(row)
    book.save(data / "Grades.xlsx")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    (data := tmp_path_factory.mktemp("share") / f"{NAME}'s ward").mkdir()
    for number in range(7):
        film(data, number, 11 if number < 6 else 6)
    grade(data, range(7))
    return data


@pytest.fixture(scope="module")
def make_study(new_study, data):
    few = {"ablations": [], "model": {"variants": ["gl_sca"]}, "evidence": {"steps": 5}, "run": {"workers": 1}}
    return lambda: new_study(data=data, **few, **SMALL)


@pytest.fixture(scope="module")
def study(make_study):
    study = make_study()
    assert f"{NAME} 6 is left out: it ends before window 2; frames.w_max 1 would" in study.run("dvc", "exp", "run")
    study.commit()
    return study


def cached(study, pattern="*.np[yz]"):
    return {path.name: path.stat().st_ino for path in study.root.glob(f".dvc/cache/lapbench/{pattern}")}


# Ends a stage as a power cut would, on the third file of a kind that it is about to finish.
KILLER = """
finished = []

def kill(event, arguments):
    target = str(arguments[1]) if event == "os.rename" else ""
    if "cache/lapbench" in target and target.endswith(os.environ.get("KILL", "?")):
        finished.append(arguments)
        if len(finished) == 3:
            os.kill(os.getpid(), 9)

sys.addaudithook(kill)
"""


def test_a_killed_run_goes_on_to_the_same_numbers(study, make_study):
    killed = make_study()
    with (killed.root.parent / "sitecustomize.py").open("a") as file:
        file.write(KILLER)
    killed.environment["KILL"] = ".npz"
    assert "failed to reproduce 'frames'" in killed.run("dvc", "repro", check=False)
    decoded, killed.environment["KILL"] = cached(killed, "[!.]*.npz"), ".unfinished"
    assert len(decoded) == 2 and "failed to reproduce 'train@nassar'" in killed.run("dvc", "repro", check=False)
    del killed.environment["KILL"]
    assert "going on after epoch 2" in killed.run("dvc", "repro")
    assert decoded.items() <= cached(killed).items()
    assert killed.json("results/difficulty/nassar.json") == study.json("results/difficulty/nassar.json")


def test_a_queued_experiment_runs_the_queued_code_and_finds_the_data(study):
    script = study.root / "src/lapbench/report/benchmark.py"
    script.write_text(
        (original := script.read_text()).replace("    metrics = {}\n", '    metrics = {"queued": {"code": 1}}\n')
    )
    study.run("dvc", "exp", "run", "--queue", "--name", "queued", "-S", "score.tau=0.5")
    script.write_text(original)
    study.run("dvc", "exp", "run", "--run-all")
    assert "queued.code" in study.run("dvc", "exp", "diff", "HEAD", "queued")


def test_analyze_opens_no_connection(study, data, real_data, tmp_path):
    weights = real_data / "detector/yolo11n.pt"
    study.run("lapbench", "analyze", data / f"{NAME} 6.MP4", "--weights", weights, "--out", tmp_path)
    assert len(pd.read_csv(tmp_path / f"{NAME} 6/grades.csv")) == 1
    assert not list(tmp_path.rglob("*.mp4"))


def test_one_more_video_decodes_one_video_and_moves_no_case(study, data):
    (data / "Thumbs.db").write_text("x")
    assert study.stages_run_by("dvc", "repro") <= {"check"}
    before, split = cached(study), pd.read_csv(study.root / "work/splits/nassar.csv")
    film(data, 8)
    (data / f"{NAME} 6.MP4").unlink()
    grade(data, [*range(6), 8])
    study.run("dvc", "exp", "run")
    assert before.items() <= cached(study).items() and len(cached(study)) == len(before) + 2  # Its frames and tokens.
    assert len(split.merge(pd.read_csv(study.root / "work/splits/nassar.csv"))) == 6
    assert lapbench.prune(study.root, days=1) == 0 < lapbench.prune(study.root, days=0) and not cached(study)


def test_videos_that_lose_their_tags_keep_their_pseudonyms_and_sides(study, data):
    split = pd.read_csv(study.root / "work/splits/nassar.csv")
    ledger = study.json("splits/nassar.json")
    for video in list(data.glob("*.MP4")):
        without_tags(video)
    assert "check" in study.stages_run_by("dvc", "repro", "split@nassar")
    pd.testing.assert_frame_equal(pd.read_csv(study.root / "work/splits/nassar.csv"), split)
    assert study.json("splits/nassar.json") == ledger


def test_a_patients_name_reaches_neither_git_nor_the_report(study):
    study.commit()
    assert NAME.lower().encode() not in study.everything_in_git()[1].lower()
    reports = [path.read_bytes() for path in (study.root / "reports").rglob("*.*")]
    assert not any(NAME.encode() in report or b"(synthetic)" in report for report in reports)
    assert "frames" not in study.json("results/attention/nassar.json")
