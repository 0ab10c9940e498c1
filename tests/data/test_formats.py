"""Public formats, on files generated in their layouts."""

import json
import zipfile

import numpy as np
import pytest

import lapbench
from lapbench.data.boxes import BOX, present, read_boxes, write_boxes
from lapbench.data.holdout import HoldoutParams, case_parts
from tests.builders import box_table, cholectrack20, picture


def test_voc_yolo_and_coco_give_the_same_table(tmp_path):
    corners = "<xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>40</ymax>"
    for name, label, item in (
        ("a_000025", "2 0.2 0.25 0.2 0.3", f"<object><name>Hook</name><bndbox>{corners}</bndbox></object>"),
        ("a_000050", "", ""),
    ):
        picture(tmp_path / f"yolo/images/{name}.jpg")
        picture(tmp_path / f"voc/{name}.jpg")
        (tmp_path / f"voc/{name}.xml").write_text(
            f"<annotation><size><width>200</width><height>100</height></size>{item}</annotation>"
        )
        if label:
            (tmp_path / f"yolo/{name}.txt").write_text(label)
    images = [{"id": frame, "file_name": f"a_{frame:06d}.jpg", "width": 200, "height": 100} for frame in (25, 50)]
    boxes = [{"image_id": 25, "category_id": 9, "bbox": [20, 10, 40, 30]}]
    (tmp_path / "coco.json").write_text(
        json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 9, "name": "hook"}]})
    )
    for source in ("voc", "yolo", "coco.json"):
        lapbench.convert(tmp_path / source, tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [
            "a,25,1.0,200,100,20.0,10.0,60.0,40.0,hook",
            "a,50,2.0,200,100,,,,,",
        ]


def test_motchallenge_text_scores_as_its_table(tmp_path):
    t = np.arange(5.0)
    write_boxes(tmp_path / "t.csv", box_table(t, ("hook", 7, 100 + t, 100 + t)))
    lapbench.convert(tmp_path / "t.csv", tmp_path / "mot", to="mot")
    assert (tmp_path / "mot/a.txt").read_text().startswith("1,7,71.00,71.00,60.00,60.00,0.9000,")
    assert lapbench.score_tracks(tmp_path / "t.csv", tmp_path / "mot/a.txt")["hota"] == 1


@pytest.mark.parametrize("step", [1, 25])
def test_cholec80_boxes(tmp_path, inventory, step):
    for second in range(3):
        picture(tmp_path / f"Images/video_41/Video_41_{second * step:05d}.png")
    header = "Surgery_num;Dir;FrameName;NumBBox_inFrame;ToolName;BBox_X;BBox_Y;BBox_Width;BBox_Height"
    (tmp_path / "ROI_Labels.csv").write_text(f"{header}\n41;Video_41;Video_41_{2 * step:05d}.png;1;Bag;20;10;40;30\n")
    boxes = inventory(tmp_path, "cholec80_boxes").boxes
    assert boxes["time_s"].tolist() == [0, 1, 2]
    assert present(boxes)[["case", "tool", *BOX]].to_numpy().tolist() == [["video41", "specimen_bag", 20, 10, 60, 40]]


def test_cholectrack20(tmp_path, inventory):
    cholectrack20(tmp_path)
    found = inventory(tmp_path, "cholectrack20")
    parts = case_parts(found.boxes, found.labelled, HoldoutParams(seed=0, val="published", test="published", fps=1))
    boxes = found.boxes.assign(dealt=found.boxes["case"].map(parts))
    assert (len(boxes), len(present(boxes))) == (6, 3)  # No placeholder is a box, and VID30 and VID31 are left out.
    rows = present(boxes).set_index("case")
    assert rows[["frame", "dealt"]].T.to_dict("list") == {
        "v02": [26, "val"],
        "video02": [26, "train"],
        "video111": [25, "test"],
    }
    assert rows.loc["video111", ["tool", *BOX, "track", "track_in_body", "track_in_view"]].tolist() == [
        "hook",
        20,
        10,
        60,
        40,
        1,
        2,
        3,
    ]


def test_frames_go_to_cvat_and_come_back_to_be_scored(real_data, tmp_path):
    clip = real_data / "clip/cholecystectomy.mp4"
    with zipfile.ZipFile(
        lapbench.export(clip, tmp_path, frames=4, weights=real_data / "detector/yolo11n.pt")
    ) as archive:
        archive.extractall(tmp_path / "task")
    names = sorted(path.name for path in tmp_path.glob("task/images/default/*"))
    assert names == [f"cholecystectomy_{frame:06d}.jpg" for frame in (10, 30, 50, 70)]
    lapbench.convert(tmp_path / "task/annotations/instances_default.json", tmp_path / "boxes.csv", video=clip)
    assert read_boxes(tmp_path / "boxes.csv")["time_s"].unique().tolist() == [0.4, 1.2, 2, 2.8]
    assert lapbench.score_boxes(tmp_path / "boxes.csv", tmp_path / "detections.csv")["map50"] == pytest.approx(1)
