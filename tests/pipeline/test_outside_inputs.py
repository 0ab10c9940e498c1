"""Weights and videos that lie outside the study."""

import numpy as np
import pytest

from lapbench.api.studies import experiments
from lapbench.core.params import load_yaml
from tests.builders import write_video

WATCHER = """
def note_reads(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".mp4"):
        with open(os.environ["VIDEO_LOG"], "a") as log:
            print(arguments[0], file=log)

sys.addaudithook(note_reads)
"""


@pytest.fixture(scope="module")
def study(new_study, tmp_path_factory):
    data = tmp_path_factory.mktemp("ward")
    for number in range(2):
        write_video(data / f"op{number}.mp4", np.arange(3 + number))
    study = new_study(data=data, backbone={"weights": "../private weights.bin"})
    with (study.root.parent / "sitecustomize.py").open("a") as file:
        file.write(WATCHER)
    study.environment["VIDEO_LOG"] = str(study.root.parent / "videos.log")
    (study.root.parent / "private weights.bin").write_text("first")
    for name in ("src/patients.csv", "stages/patients.csv"):
        (study.root / name).write_text("Zebedee")
    study.run("dvc", "repro", "check")
    study.commit()
    return study


def test_a_temporary_experiment_reads_no_video_again_and_commits_nothing_private(study):
    log = study.root.parent / "videos.log"
    assert "op1.mp4" in log.read_text()
    log.write_text("")
    assert "check" not in study.stages_run_by("dvc", "exp", "run", "--temp", "-S", "score.tau=0.5", "check")
    assert log.read_text() == ""
    names, objects = study.everything_in_git()
    assert not [name for name in names if name.startswith("work")]
    assert b"Zebedee" not in objects


def test_the_short_view_has_the_params_that_differ_and_the_main_metrics(study):
    (study.root / "reports").mkdir(exist_ok=True)
    (study.root / "reports/validation.json").write_text('{"nassar": {"qwk": 0.25, "f1": 0.5}}')
    table = experiments(study.root)
    assert list(table) == ["score.tau", "nassar.qwk"]
    assert table["score.tau"].tolist() == [0.7, 0.7, 0.5] and table.at["workspace", "nassar.qwk"] == 0.25


def test_another_file_behind_the_same_name_changes_what_the_features_depend_on(study):
    assert "work/inputs/backbone" in load_yaml(study.root / "dvc.yaml")["stages"]["features"]["deps"]
    before = load_yaml(study.root / "dvc.lock")["stages"]["inputs"]["outs"]
    (study.root.parent / "private weights.bin").write_text("second")
    assert study.stages_run_by("dvc", "repro", "check") == {"inputs"}
    assert load_yaml(study.root / "dvc.lock")["stages"]["inputs"]["outs"] != before
    assert (study.root / "work/inputs/backbone/weights").read_text() == "second"
