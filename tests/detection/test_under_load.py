"""Detection gives one answer, and can be stopped, whatever else the machine does."""

import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from benchmarks.repeatability import busy_machine, detect_command, detected, study_in
from lapbench.detection.detector import Detector
from tests.builders import write_video
from tests.detection.networks import random_transformer


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return random_transformer(tmp_path_factory.mktemp("weights") / "detector.pt")


@pytest.fixture(scope="module")
def images():
    return np.random.default_rng(0).integers(256, size=(12, 6, 8, 3), dtype=np.uint8).repeat(16, 1).repeat(16, 2)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return study_in(tmp_path_factory.mktemp("study"), "int8")


@pytest.mark.parametrize("precision", ["int8", "bf16", "fp32"])
def test_threads_on_a_busy_machine_give_the_boxes_of_one_thread(weights, images, study, run, precision):
    def boxes(threads):
        settings = run.model_copy(update={"device": "cpu", "precision": precision, "workers": threads})
        detector = Detector(weights, settings, study / ".dvc/cache/lapbench")
        return [(found.boxes, found.mask_logits) for found in detector.predictions(images, None, 0, 0.5)]

    expected = boxes(1)
    assert len({rows.tobytes() for rows, _ in expected}) == len(images)
    with busy_machine():
        for _ in range(5 if precision == "int8" else 1):
            np.testing.assert_equal(boxes(2), expected)


def test_new_processes_on_a_busy_machine_neither_hang_nor_differ(weights, images, study, tmp_path):
    video = write_video(tmp_path / "op.mp4", np.arange(len(images)) / 3, images, rate=3)
    expected = detected(video, weights, study)
    (tmp_path / "expected.csv").write_text(expected)
    assert pd.read_csv(tmp_path / "expected.csv")["score"].nunique() > len(images)
    with busy_machine():
        assert [detected(video, weights, study) for _ in range(4)] == [expected] * 4


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_ctrl_c_ends_a_run(weights, images, study, tmp_path):
    video = write_video(tmp_path / "op.mp4", np.arange(6000) / 3, [*images] * 500, rate=3)
    command = detect_command(video, weights, study, tmp_path / "boxes.csv")
    # A job in the background inherits an ignored SIGINT.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        time.sleep(4)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) != 0
    assert not (tmp_path / "boxes.csv").exists()
