import json

import numpy as np
import pandas as pd
import pytest

import lapbench
from lapbench.data.boxes import BOX, present, read_boxes, write_boxes
from lapbench.data.formats.stills import read_voc
from lapbench.detection.examples import SourceFrame
from lapbench.detection.scoring import confusion, score_boxes
from lapbench.detection.yolo_training import yolo_labels
from lapbench.tracking.geometry import iou
from tests.builders import box_table

T = np.arange(4.0)
TRUTH = box_table(T, ("hook", 1, 100 + 0 * T, 100 + 0 * T))


def test_average_precision_by_hand():
    # In order of score: right, wrong, right, right. Precision is 1 up to recall 1/4, and 3/4 up to recall 3/4.
    found = box_table(T, ("hook", 1, np.array([100, 400, 100, 100]), 100 + 0 * T)).assign(score=[0.9, 0.8, 0.7, 0.6])
    assert score_boxes(TRUTH, found)["map50"] == pytest.approx((26 + 50 * 0.75) / 101)


def test_map_averages_over_overlaps():
    shifted = TRUTH.assign(x1=TRUTH["x1"] + 11, x2=TRUTH["x2"] + 11)  # IoU 49/71 passes 0.5, 0.55, 0.6 and 0.65.
    assert score_boxes(TRUTH, shifted)["map"] == pytest.approx(0.4)


def test_unlisted_frames_and_absent_tools_are_not_scored():
    assert score_boxes(TRUTH[:2], pd.concat([TRUTH, TRUTH.assign(tool="clipper")]))["map50"] == pytest.approx(1)
    assert score_boxes(TRUTH, TRUTH[:0])["map50"] == 0


def test_the_confusion_matrix_by_hand():
    found = TRUTH.assign(tool=["hook", "clipper", "hook", "hook"], score=[0.9, 0.9, 0.1, 0.9], x1=[70, 70, 70, 129])
    assert confusion(TRUTH, found) == {
        "tools": ["clipper", "hook", "none"],
        "counts": [[0, 0, 0], [1, 1, 2], [0, 1, 0]],
    }


def test_tables_of_other_footage_are_refused(cli, tmp_path):
    for name, table in {"t": TRUTH, "case": TRUTH.assign(case="b"), "size": TRUTH.assign(width=640)}.items():
        write_boxes(tmp_path / f"{name}.csv", table)
    assert "shares no case and frame" in cli("score", "boxes", "t.csv", "case.csv")[2]
    assert "640×480" in cli("score", "boxes", "t.csv", "size.csv")[2]


def ultralytics_ap50(truth, found):
    from lapbench.detection import yolo  # noqa: F401, I001
    from ultralytics.utils.metrics import compute_ap

    free, hits = truth.copy(), []
    for row in found.sort_values("score", ascending=False).itertuples():
        here = free[(free["case"] == row.case) & (free["frame"] == row.frame)]
        overlap = iou(np.array([[row.x1, row.y1, row.x2, row.y2]]), here[BOX].to_numpy())[0]
        hits.append(overlap.max(initial=0) >= 0.5)
        free = free.drop(here.index[overlap.argmax()]) if hits[-1] else free
    return compute_ap(np.cumsum(hits) / len(truth), np.cumsum(hits) / np.arange(1, len(hits) + 1))[0]


def test_real_detections_score_as_in_ultralytics(real_data, cli, tmp_path):
    truth = read_voc(real_data / "m2cai16-tool-locations", 25).query("case in ['v02', 'v08']")
    write_boxes(tmp_path / "t.csv", truth)
    found = read_boxes(path := real_data / "detector/unseen-boxes.csv")
    expected = [ultralytics_ap50(rows, found[found["tool"] == tool]) for tool, rows in truth.groupby("tool")]
    scores = json.loads(cli("score", "boxes", "t.csv", path, "--json")[1])
    assert scores["map50"] == pytest.approx(np.mean(expected), abs=0.003)


def test_labels_are_cut_to_the_frame():
    rows = TRUTH[:1].assign(x1=-40, y1=120, x2=427, y2=600)
    assert (
        yolo_labels(
            SourceFrame("a", "", 0, np.zeros((480, 854, 3), np.uint8), None, rows, None).example(
                ["grasper", "hook"], 854
            )
        )
        == "1 0.250000 0.625000 0.500000 0.750000\n"
    )


def test_boxes_are_those_that_ultralytics_gives_for_the_same_file(real_data, tmp_path):
    from lapbench.detection import yolo

    weights, name = real_data / "detector/yolo11n.pt", "v03_062225.jpg"
    image = sorted((real_data / "m2cai16-tool-locations/JPEGImages").glob("v03_*"))[100]
    (tmp_path / name).write_bytes(image.read_bytes())
    ours = lapbench.detect(tmp_path, weights=weights, conf=0.25)
    (theirs,) = yolo.load(weights).predict(str(image), conf=0.25, verbose=False)
    assert len(theirs.boxes)
    assert ours[BOX].to_numpy() == pytest.approx(theirs.boxes.xyxy.numpy(), abs=1)
    assert ours.loc[0, ["case", "frame", "time_s"]].tolist() == ["v03", 62225, 2489]


def test_analyze_on_the_real_clip_agrees_with_the_single_commands(real_data, cli, tmp_path):
    clip, weights = real_data / "clip/cholecystectomy.mp4", real_data / "detector/yolo11n.pt"
    (tmp_path / "broken.mp4").write_text("no video")
    status, _, error = cli("analyze", "broken.mp4", clip, "--weights", weights, "--out", "out")
    assert status == 2 and "broken.mp4" in error
    cli("detect", clip, "--weights", weights, "--out", "b.csv")
    tracks = read_boxes(tmp_path / "out/cholecystectomy/tracks.csv")
    assert tracks["frame"].nunique() == 80 and len(present(tracks))
    detected = present(tracks).query("detected")[["frame", *BOX]]
    assert len(detected.merge(read_boxes(tmp_path / "b.csv")[["frame", *BOX]].drop_duplicates())) == len(detected)
    stored = json.loads((tmp_path / "out/cholecystectomy/apm.json").read_text())["cholecystectomy"]
    again = lapbench.apm("out/cholecystectomy/tracks.csv", video=clip)["cholecystectomy"]
    assert stored["pixel"] == pytest.approx(again["pixel"], rel=0.01) and stored["engine"].startswith("OpenVINO")
    for name in ("path_length", "velocity", "working_area"):
        assert stored["corrected"][name] == pytest.approx(again["corrected"][name], rel=0.03)


@pytest.mark.parametrize("content", [None, b"", b"not weights"])
def test_bad_weights_get_a_plain_message(cli, tmp_path, content):
    (tmp_path / "a.mp4").touch()
    if content is not None:
        (tmp_path / "yolo11n.pt").write_bytes(content)
    status, _, error = cli("detect", "a.mp4", "--weights", "yolo11n.pt", "--out", "b.csv")
    assert status == 2 and error.startswith("error: yolo11n.pt: ")
