"""From marks to a data folder that a study accepts."""

import json
import zipfile

import numpy as np
import pytest

import lapbench
from lapbench.analysis.store import Footage
from lapbench.core.opencv import cv2
from lapbench.data.boxes import present, read_boxes
from lapbench.reviewing.marks import Mark, marks_in
from lapbench.reviewing.server import Review, create_app
from lapbench.study.create import change_params
from tests.builders import write_video

CASES = ("left", "middle", "right")


def film_sliding_tool(path):
    """6 s at 10 frames a second. On frame n the tool's box is x 40 + 2n to 100 + 2n, and y 90 to 150."""
    rng = np.random.default_rng(list(path.name.encode()))
    tissue = cv2.resize(rng.integers(90, 200, (30, 40), "u1"), (320, 240))
    tool = cv2.resize(rng.integers(60, 250, (12, 12), "u1"), (60, 60))
    images = [np.dstack([tissue, tissue // 3, tissue // 3]) for _ in range(60)]
    for number, image in enumerate(images):
        image[90:150, 40 + 2 * number : 100 + 2 * number] = tool[..., None]
    write_video(path, np.arange(60) / 10, images, rate=10)


@pytest.fixture
def marked(tmp_path):
    (tmp_path / "lab").mkdir()
    for case in CASES:
        film_sliding_tool(tmp_path / "lab" / f"{case}.mp4")
    (tmp_path / "lab/intervals.csv").write_text("case,start_s,end_s,kind\nright,0,2,excluded\n")
    lapbench.export(tmp_path / "lab", tmp_path / "marks", frames=2)
    with marks_in(tmp_path / "marks").editing() as marks:
        marks += [Mark(case=case, frame=30, time_s=3, x1=100, y1=90, x2=160, y2=150, tool="Peg") for case in CASES]
        marks.append(Mark(case="left", frame=58, time_s=5.8))
    return tmp_path / "marks"


def test_marks_are_followed_into_a_data_folder_that_passes_the_check(marked, tmp_path, cli):
    status, _, said = cli("labels", marked, "--out", "data")
    assert status == 0 and "tools: [peg]" in said
    labels = read_boxes(tmp_path / "data/boxes.csv")
    boxes = present(labels)
    assert np.abs(boxes["x1"] - (40 + 2 * boxes["frame"])).max() < 2
    frames = labels.groupby("case")["frame"].agg(list)
    assert frames["middle"] == list(range(10, 51))
    assert frames["left"] == [*range(10, 45), 58]  # From halfway on, the empty mark is the nearest.
    assert frames["right"] == list(range(20, 51))
    assert "right,0.0,2.0,excluded" in (tmp_path / "data/intervals.csv").read_text()

    lapbench.init(tmp_path / "study", data=tmp_path / "data")
    params = tmp_path / "study/params.yaml"
    params.write_text(change_params(params, [{"tools": ["peg"]}]))
    assert cli("check", "study")[0] == 0
    assert cli("labels", marked, "--out", "data")[0] == 0

    with zipfile.ZipFile(lapbench.export(tmp_path / "lab", tmp_path / "again", frames=2, study="study")) as archive:
        coco = json.loads(archive.read("annotations/instances_default.json"))
    assert [each["name"] for each in coco["categories"]] == ["peg"]
    assert [each["file_name"] for each in coco["images"]][-2:] == ["right_000030.jpg", "right_000050.jpg"]


def test_marks_are_checked_and_can_be_seen_followed(marked):
    review = Review(marked, None)
    client = create_app(review, "t").test_client()

    def refusal(**mark):
        return client.post("/t/cases/2/mark", json=mark).json["error"]

    assert "excluded" in refusal(time_s=1, box=[0, 0, 1, 1], tool="peg")
    assert "no tool" in refusal(time_s=4, box=[0, 0, 1, 1])
    assert "bottom right" in refusal(time_s=4, box=[0.5, 0.5, 0.2, 0.2], tool="peg")
    assert "already has a mark" in refusal(time_s=3.05)
    assert len(client.get("/t/cases/2/followed").json) == 31
    assert client.post("/t/cases/2/unmark", json={"frame": 30, "tool": "peg"}).json == []
    review.close()


def test_labels_need_their_videos_and_replace_nobodys_file(marked, tmp_path):
    (tmp_path / "lab").rename(tmp_path / "moved")
    with pytest.raises(lapbench.UserError, match=r"no longer at .* give --video"):
        lapbench.labels(marked, tmp_path / "data")
    with pytest.raises(lapbench.UserError, match="already exists"):
        (tmp_path / "data").mkdir()
        (tmp_path / "data/boxes.csv").write_text("mine")
        lapbench.labels(marked, tmp_path / "data", video=tmp_path / "moved")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["boxes.csv"]


def test_a_folder_that_is_older_than_a_setting_of_following_still_opens(params, tmp_path):
    stored = Footage.of("op", None, False, params).model_dump(mode="json")
    newer = stored["align"].pop("zoom_sd")
    stored["align"]["points"] = 77
    (tmp_path / "footage.json").write_text(json.dumps(stored))
    align = Footage.load(tmp_path / "footage.json").align
    assert (align.zoom_sd, align.points) == (newer, 77)
