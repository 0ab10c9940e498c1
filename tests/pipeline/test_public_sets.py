"""The presets for public sets."""

import shutil
import subprocess
from itertools import product

import pandas as pd
import pytest

from lapbench import UserError
from lapbench.data.boxes import looked_at, with_empty_frames, write_boxes
from lapbench.data.download import DownloadParams, download
from lapbench.data.formats.stills import read_voc
from lapbench.tracking.rules import left_to_right
from tests.builders import cholectrack20, picture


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


QUICK = {"detector": {"dinov2": {"imgsz": 64, "epochs": 1, "min_steps": 0}}, "trackers": ["ports", "bytetrack"]}


@pytest.fixture(scope="module")
def study(new_study, authors_repository):
    study = new_study("m2cai16", download={"m2cai16": authors_repository}, **QUICK)
    assert "The difficulty stages are skipped: the study has no grades" in study.run("dvc", "repro")
    return study


def test_the_m2cai16_preset_fetches_its_data_and_reports_both_splits(study):
    result = study.json("results/instruments/dinov2/operation/detection.json")
    assert result["parts"] == {"train": ["v01"], "val": ["v09"], "test": ["v02", "v08"]}
    assert list(pd.read_csv(study.root / "reports/tables/detection_dinov2.csv")["Split"].str[:8]) == [
        "By opera",
        "By frame",
    ]
    assert result["test"]["frames"] == 80
    assert len(pd.read_csv(study.root / "reports/tables/tracking_dinov2.csv")) == 2
    assert "The class stands in for them" in (study.root / "reports/index.html").read_text()


def test_a_commit_that_is_not_there_is_named(authors_repository, tmp_path):
    with pytest.raises(UserError, match="cannot be fetched at commit 1111"):
        download(DownloadParams(url=authors_repository["url"], commit="1" * 40, folder="x"), tmp_path / "out")


def test_anyones_tracks_enter_the_table(study):
    truth = read_voc(study.root / "work/download/m2cai16", 25)
    write_boxes(study.root / "submissions/theirs.csv", with_empty_frames(left_to_right(truth, {}), looked_at(truth)))
    study.set(track_files=["theirs"])
    study.run("dvc", "repro")
    table = pd.read_csv(study.root / "reports/tables/tracking_dinov2.csv", index_col="Tracker")
    assert table.loc["theirs (file)", "HOTA"] == 1


def test_cholec80_boxes_takes_a_detector_as_it_is_and_refuses_its_training_cases(study, new_study, tmp_path):
    rows = ["FrameName;ToolName;BBox_X;BBox_Y;BBox_Width;BBox_Height"]
    for video, second in product((41, 67), range(5)):
        picture(tmp_path / f"Images/Video_{video}/Video_{video}_{second:05d}.png")
        rows.append(f"Video_{video}_{second:05d}.png;Hook;20;10;40;30")
    (tmp_path / "ROI_Labels.csv").write_text("\n".join(rows))
    weights = {"dinov2": {"weights": str(study.root / "models/detectors/dinov2/operation.pt")}}
    other = new_study(
        "cholec80_boxes", tmp_path, detector=weights, trackers=["ports"], holdout={"val": ["video41"], "test": ["v01"]}
    )
    assert "have seen the test case v01" in other.run("dvc", "repro", check=False)
    other.set(holdout={"val": ["v01"], "test": ["video41"]})
    other.run("dvc", "repro")
    assert other.json("results/instruments/dinov2/operation/detection.json")["test"]["frames"] == 5


def test_cholectrack20_is_scored_on_its_three_kinds_of_identity(new_study, tmp_path):
    cholectrack20(tmp_path)
    study = new_study("cholectrack20", tmp_path, **QUICK | {"trackers": ["ports"]})
    study.run("dvc", "repro")
    assert len(set(pd.read_csv(study.root / "reports/tables/tracking_dinov2.csv")["Identity"])) == 3
