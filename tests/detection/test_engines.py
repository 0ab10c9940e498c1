"""Every way of running a detector gives the answers of plain fp32."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import lapbench
from lapbench.data.formats.stills import read_voc
from lapbench.detection import network, yolo
from lapbench.detection.card import DetectorCard
from lapbench.detection.detector import Detector
from lapbench.detection.dino import TransformerDetector
from lapbench.detection.layout import LOWEST_SCORE, Layout
from lapbench.detection.scoring import score_boxes
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import write_checkpoint
from lapbench.tracking.geometry import iou
from lapbench.video.finding import find_recordings


@pytest.fixture(scope="module")
def detector(real_data, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")

    def load(weights=real_data / "detector/yolo11n.pt", **changes):
        return Detector(weights, run.model_copy(update={"device": "cpu"} | changes), folder)

    return load


@pytest.fixture(scope="module")
def images(real_data):
    """Of three shapes, so that the input's size changes on the way."""
    frames = [frame.image for frame in lapbench.read_frames(real_data / "clip/cholecystectomy.mp4", 4)]
    return [*frames, frames[0][:, 100:700], frames[1]]


def test_openvino_and_torch_give_the_boxes_that_ultralytics_does(real_data, detector, images):
    about, maps = network.load(weights := real_data / "detector/yolo11n.pt")
    compiled = detector(precision="fp32").boxes(images, None, 0.05, 0.5)
    batched, model = maps.boxes(images, about.layout, 320, 0.05, 0.5, Hardware("cpu", False)), yolo.load(weights)
    for image, *ours in zip(images, compiled, batched, strict=True):
        theirs = network.predict(model, image, conf=0.05, iou=0.5)
        assert len(theirs)
        np.testing.assert_allclose(ours, [theirs, theirs], atol=0.01)


def test_the_transformer_compiles_to_the_same_boxes(detector, images, tmp_path):
    torch.manual_seed(0)
    model = TransformerDetector("dinov2_s", 2)
    for branch in model.head.cv3:
        torch.nn.init.normal_(branch[-1].weight, std=30)
    card = DetectorCard(synthetic=False, backbone="dinov2_s", tools=["a", "b"], imgsz=128, cases=[], terms=[])
    write_checkpoint(weights := tmp_path / "w.pt", {"state": model.state_dict(), "lapbench": card.model_dump()})
    (ours,) = detector(weights, precision="fp32").boxes(images[:1], None, 0, 0.5)
    (plain,) = network.load(weights)[1].boxes(images[:1], model.layout, 128, 0, 0.5, Hardware("cpu", False))
    np.testing.assert_allclose(ours[:3], plain[:3], rtol=1e-3, atol=1e-3)


def test_8_bits_keep_map_on_an_unseen_operation(real_data, detector):
    folder = real_data / "m2cai16-tool-locations"
    truth, recording = read_voc(folder, 25).query("case == 'v08'"), find_recordings([folder / "JPEGImages"], 25)["v08"]

    def found(**changes):
        frames = recording.frames_at(truth["frame"])
        return detector(**changes).detect("v08", frames, conf=LOWEST_SCORE, iou=0.5, imgsz=None)

    fast = found(precision="int8")
    assert score_boxes(truth, fast)["map50"] > score_boxes(truth, found(precision="fp32"))["map50"] - 0.01
    pd.testing.assert_frame_equal(fast, found(precision="int8", workers=1))


def test_a_detector_with_another_kind_of_head_still_runs(detector, images, tmp_path):
    yolo.YOLO("yolo11n-seg.yaml").save(tmp_path / "seg.pt")
    other = detector(tmp_path / "seg.pt")
    assert other.engine(None).startswith("Ultralytics")
    assert [rows.shape[1] for rows in other.boxes(images[:2], 64, 0.5, 0.5)] == [6, 6]


def test_a_prepared_detector_needs_no_torch(real_data, tmp_path):
    clip, weights = real_data / "clip/cholecystectomy.mp4", real_data / "detector/yolo11n.pt"
    script = (
        f"import lapbench, sys; lapbench.analyze('{clip}', 'out', weights='{weights}'); print('torch' in sys.modules)"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    runs = [subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment) for _ in range(2)]
    assert runs == [b"True\n", b"False\n"]


def test_a_black_border_is_left_out_and_the_boxes_stay_in_place(detector, images):
    framed = np.pad(images[0][:, 170:682], ((0, 0), (256, 256), (0, 0)))
    layout = Layout(multiple=32, yolo=True)
    cropped, left = layout.without_border(layout.prepare(framed, 384))
    assert (cropped.shape[1], left) == (384, 0)  # Half is lit, as in a dark scene.
    framed = framed[:, 128:-128]
    cropped, left = layout.without_border(layout.prepare(framed, 384))
    assert (cropped.shape[1], left) == (256, 64)
    (fast,), (plain,) = (detector(precision=each).boxes([framed], 384, 0.25, 0.5) for each in ("int8", "fp32"))
    assert iou(plain[:1, :4], fast[:, :4]).max() > 0.85
