"""Studies on data that lies elsewhere."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from lapbench import UserError
from lapbench.data.download import DownloadParams, download
from tests.builders import write_video


def test_a_patients_name_reaches_neither_git_nor_the_report(new_study, tmp_path):
    data, rng = tmp_path / "Zebedee's ward", np.random.default_rng(0)
    data.mkdir()
    for number in range(7):
        seconds = 11 if number < 6 else 6
        write_video(
            data / f"Zebedee {number}.MP4", range(seconds), rng.integers(256, size=(seconds, 64, 64, 3), dtype="u1")
        )
    rows = [f"Zebedee {number};Nassar;{1 + number % 2}" for number in range(7)]
    (data / "Grades.csv").write_text("\n".join(["Case;Scale;Grade", *rows]))
    small = {"frames": {"size": 64, "window_s": 5, "w_max": 2}, "split": {"min_cases": 3}, "train": {"epochs": 1}}
    study = new_study(data=data, ablations=[], **small)
    assert "Zebedee 6 is left out" in study.run("dvc", "exp", "run")
    study.commit()
    (data / "Thumbs.db").write_text("x")
    assert study.stages_run_by("dvc", "repro") <= {"check"}
    study.run("dvc", "exp", "run", "--temp", "-S", "score.tau=0.5")
    assert b"Zebedee" not in study.everything_in_git()[1]
    reports = [path.read_bytes() for path in (study.root / "reports").rglob("*.*")]
    assert not any(b"Zebedee" in report or b"(synthetic)" in report for report in reports)


@pytest.fixture(scope="module")
def authors_repository(real_data, tmp_path_factory):
    """A local stand-in for the m2cai16 repository, with a later commit that must not be fetched."""
    root, source = tmp_path_factory.mktemp("authors"), real_data / "m2cai16-tool-locations"
    for folder in ("Annotations", "JPEGImages"):
        (root / source.name / folder).mkdir(parents=True)
        for case in ("v01", "v02", "v08", "v09"):
            for file in sorted((source / folder).glob(f"{case}_*"))[:40]:
                shutil.copyfile(file, root / source.name / folder / file.name)
    shutil.copyfile(file, root / source.name / folder / f"{file.stem}_flip.jpg")
    git = ["git", "-C", root, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (
        ["init"],
        ["add", "."],
        ["commit", "-m", "Data"],
        ["rm", "-r", source.name],
        ["commit", "-m", "Gone"],
    ):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return {"url": root.as_uri(), "commit": subprocess.check_output([*git, "rev-parse", "HEAD~"], text=True).strip()}


def test_the_m2cai16_preset_fetches_its_data_and_skips_difficulty(new_study, authors_repository):
    changes = {"download": {"m2cai16": authors_repository}, "detector": {"dinov2": {"imgsz": 64, "epochs": 1}}}
    changes |= {"trackers": ["ports", "bytetrack"]}
    study = new_study("m2cai16", **changes)
    assert "The difficulty stages are skipped: the study has no grades" in study.run("dvc", "repro")
    result = study.json("results/instruments/dinov2/operation/detection.json")
    assert result["parts"] == {"train": ["v01"], "val": ["v09"], "test": ["v02", "v08"]}
    assert list(pd.read_csv(study.root / "reports/tables/detection_dinov2.csv")["Split"].str[:8]) == [
        "By opera",
        "By frame",
    ]
    assert result["test"]["frames"] == 80
    assert len(pd.read_csv(study.root / "reports/tables/tracking_dinov2.csv")) == 2
    assert "derived from the class" in (study.root / "reports/index.html").read_text()


def test_a_commit_that_is_not_there_is_named(authors_repository, tmp_path):
    with pytest.raises(UserError, match="cannot be fetched at commit 1111"):
        download(DownloadParams(url=authors_repository["url"], commit="1" * 40, folder="x"), tmp_path / "out")
