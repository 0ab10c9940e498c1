"""Every way of running a detector gives the answers of plain fp32."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import lapbench
from lapbench.core.workers import uses_gpu
from lapbench.data.formats.stills import read_voc
from lapbench.detection import network, yolo
from lapbench.detection.detector import Detector
from lapbench.detection.layout import LOWEST_SCORE, Layout
from lapbench.detection.scoring import score_boxes
from lapbench.nets.hardware import Hardware
from lapbench.tracking.geometry import iou
from lapbench.video.finding import find_recordings
from tests.detection.networks import random_transformer, random_yolo


@pytest.fixture(scope="module")
def detector(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")

    def load(weights, **changes):
        return Detector(weights, run.model_copy(update={"device": "cpu"} | changes), folder)

    return load


@pytest.fixture(scope="module")
def images():
    """Of two shapes, so that the input's size changes on the way."""
    blocks = np.random.default_rng(0).integers(256, size=(3, 9, 16, 3), dtype=np.uint8).repeat(20, 1).repeat(20, 2)
    return [blocks[0], blocks[1][:, :200], blocks[2]]


def test_openvino_and_torch_give_the_boxes_that_ultralytics_does(detector, images, tmp_path):
    weights = random_yolo(tmp_path / "w.pt")
    about, maps = network.load(weights)
    compiled = detector(weights, precision="fp32").predictions(images, None, 1e-4, 0.5)
    batched = maps.predictions(images, about.layout, 128, 1e-4, 0.5, Hardware("cpu", False))
    model = yolo.load(weights)
    for image, *ours in zip(images, compiled, batched, strict=True):
        theirs = network.predict(model, image, conf=1e-4, iou=0.5)[:5]
        assert len(theirs) == 5
        for found in ours:
            np.testing.assert_allclose(found.boxes[:5, :4], theirs[:, :4], atol=0.05)
            np.testing.assert_allclose(found.boxes[:5, 4:], theirs[:, 4:], rtol=0.01)


def test_the_transformer_compiles_to_the_same_boxes_and_masks(detector, images, tmp_path):
    weights = random_transformer(tmp_path / "w.pt")
    about, maps = network.load(weights)
    (ours,) = detector(weights, precision="fp32").predictions(images[:1], None, 0, 0.5)
    (plain,) = maps.predictions(images[:1], about.layout, 128, 0, 0.5, Hardware("cpu", False))
    np.testing.assert_allclose(ours.boxes[:3], plain.boxes[:3], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(ours.mask_logits, plain.mask_logits, atol=1e-3)


def test_8_bits_keep_map_on_an_unseen_operation(real_data, detector):
    folder = real_data / "m2cai16-tool-locations"
    truth, recording = read_voc(folder, 25).query("case == 'v08'"), find_recordings([folder / "JPEGImages"], 25)["v08"]

    def found(**changes):
        frames = recording.frames_at(truth["frame"])
        return detector(real_data / "detector/yolo11n.pt", **changes).detect(
            "v08", frames, conf=LOWEST_SCORE, iou=0.5, imgsz=None
        )

    fast = found(precision="int8")
    assert score_boxes(truth, fast)["map50"] > score_boxes(truth, found(precision="fp32"))["map50"] - 0.01
    pd.testing.assert_frame_equal(fast, found(precision="int8", workers=1))


def test_a_detector_with_another_kind_of_head_gives_ultralytics_boxes(detector, images, tmp_path):
    weights = random_yolo(tmp_path / "seg.pt", architecture="yolo11n-seg.yaml")
    other = detector(weights)
    assert other.engine(None).startswith("Ultralytics")
    (ours,) = other.predictions(images[:1], 128, 1e-4, 0.5)
    (theirs,) = yolo.YOLO(weights).predict(images[0][..., ::-1].copy(), imgsz=128, conf=1e-4, iou=0.5, verbose=False)
    assert len(ours.boxes)
    np.testing.assert_allclose(ours.boxes, theirs.boxes.data.numpy(), atol=1e-3)


def test_a_prepared_detector_needs_no_torch(real_data, run, tmp_path):
    clip, weights = real_data / "clip/cholecystectomy.mp4", real_data / "detector/yolo11n.pt"
    script = (
        f"import lapbench, sys; lapbench.analyze('{clip}', 'out', weights='{weights}'); print('torch' in sys.modules)"
    )
    if uses_gpu(run):
        pytest.skip("on a GPU, detectors run in torch")
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    runs = [subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment) for _ in range(2)]
    assert runs == [b"True\n", b"False\n"]


def test_a_black_border_is_left_out_and_the_boxes_stay_in_place(real_data, detector):
    image = next(lapbench.read_frames(real_data / "clip/cholecystectomy.mp4")).image
    framed = np.pad(image[:, 170:682], ((0, 0), (256, 256), (0, 0)))
    layout = Layout(multiple=32, yolo=True)
    cropped, left = layout.without_border(layout.prepare(framed, 384))
    assert (cropped.shape[1], left) == (384, 0)  # Half is lit, as in a dark scene.
    framed = framed[:, 128:-128]
    cropped, left = layout.without_border(layout.prepare(framed, 384))
    assert (cropped.shape[1], left) == (256, 64)
    weights = real_data / "detector/yolo11n.pt"
    (fast,), (plain,) = (
        detector(weights, precision=each).predictions([framed], 384, 0.25, 0.5) for each in ("int8", "fp32")
    )
    assert iou(plain.boxes[:1, :4], fast.boxes[:, :4]).max() > 0.85
