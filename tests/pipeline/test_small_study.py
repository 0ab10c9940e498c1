"""Every stage, on a phantom small enough for a test."""

import json
import re

import pandas as pd
import pytest

import lapbench

SMALL = {
    "scales": ["nassar"],
    "ablations": ["sca_blocks"],
    "phantom": {"cases": 16, "tracked_cases": 3, "tracked_fps": 2, "duration_s": [16, 17], "finding_onset_s": [2, 8]},
    "frames": {"size": 64, "w_max": 3},
    "split": {"min_cases": 3},
    "train": {"epochs": 2},
    "evidence": {"steps": 10},
    "detector": {"yolo11n": {"imgsz": 64, "epochs": 1, "min_steps": 0}},
}


@pytest.fixture(scope="module")
def study(new_study):
    study = new_study(**SMALL, run={"workers": 2})
    study.run("dvc", "repro")
    study.commit()
    return study


def test_a_second_run_runs_no_stage(study):
    assert study.stages_run_by("dvc", "repro") == set()


def test_everything_says_synthetic(study):
    reports = study.root / "reports"
    texts = [*reports.glob("tables/*"), *reports.glob("plots/*"), reports / "validation.json", reports / "index.html"]
    assert len(texts) > 15 and all("synthetic" in path.read_text() for path in texts)
    assert not re.search(
        r'src="(?!data:)|href="(?!data:|#|tables/|figures/|methods/)', (reports / "index.html").read_text()
    )
    assert "synthetic" in study.run("dvc", "plots", "show", "--json")


def test_no_operation_is_on_both_sides(study):
    cases = [set(pd.read_parquet(path)["case"]) for path in study.root.glob("work/holdout/yolo11n/operation/*.parquet")]
    assert sorted(map(len, cases)) == [1, 1, 1] and len(set.union(*cases)) == 3


def test_scoring_a_file_against_the_study_repeats_its_result(study, tmp_path):
    table = pd.read_csv(study.root / "work/predictions/nassar/surgprod/gl/test.csv").drop(columns=["truth", "scale"])
    table.to_csv(tmp_path / "p.csv", index=False)
    scores = lapbench.score_grades(tmp_path / "p.csv", study=study.root)
    assert study.json("results/difficulty/nassar.json")["test"]["scores"]["gl"].items() <= scores.items()
    table[3:].to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(lapbench.UserError, match="lacks the test case"):
        lapbench.score_grades(tmp_path / "p.csv", study=study.root)


def test_analyze_repeats_the_pipelines_predictions_on_the_phantom(study, tmp_path):
    best = {"evidence": "evidence", "gl_sca": "surgprod/gl_sca"}[study.json("results/difficulty/nassar.json")["best"]]
    expected = pd.read_csv(study.root / f"work/predictions/nassar/{best}/test.csv")[:3]
    case = expected["case"][0]
    lapbench.analyze(study.root / f"work/phantom/demo/videos/{case}.mp4", tmp_path, study=study.root)
    graded = pd.read_csv(tmp_path / case / "grades.csv")
    pd.testing.assert_frame_equal(graded.filter(like="p_"), expected.filter(like="p_"), atol=1e-4)
    assert json.loads((tmp_path / case / "apm.json").read_text())[case]["synthetic"]


def test_models_of_the_phantom_leave_real_video_alone(study, cli, tmp_path):
    from tests.builders import write_video

    video, weights = (
        write_video(tmp_path / "synthetic_001.mp4", range(20)),
        study.root / "models/detectors/yolo11n/operation.pt",
    )
    for option in (("--study", study.root), ("--weights", weights)):
        assert cli("analyze", video, "--out", "out", *option)[0] == 0
        assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["index.html"]
        page = (tmp_path / "out/index.html").read_text()
        assert "Train a detector" in page and "Train SurgPrOD" in page and "<table" not in page
        status, _, error = cli("detect", video, "--out", "b.csv", *option)
        assert status == 2 and "trained on the synthetic phantom" in error


def test_an_experiment_on_k_retrains_only_surgprod_and_puts_no_data_in_git(study):
    (study.root / "patient.mp4").write_text("footage")
    assert study.stages_run_by("dvc", "exp", "run", "-S", "model.k=3") == {
        "code",
        "train@nassar",
        "evaluate@nassar",
        "attention@nassar",
        "report",
    }
    changed = json.loads(study.run("dvc", "metrics", "diff", "--json"))["reports/validation.json"]
    assert "synthetic.nassar.log_loss" in changed and all(".nassar." in name for name in changed)
    names, _ = study.everything_in_git()
    assert {name for name in names if not name.startswith(("src/", "stages/", "."))} == {
        "dvc.lock",
        "dvc.yaml",
        "params.yaml",
        "plugins/__init__.py",
        "requirements.lock",
        "splits/_recordings.json",
        "splits/nassar.json",
        "reports/validation.json",
    }
