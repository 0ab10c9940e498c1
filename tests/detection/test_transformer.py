import numpy as np
import pytest
import torch

from lapbench.detection import network
from lapbench.detection.augment import augment
from lapbench.detection.settings import TransformerDetectorParams
from lapbench.detection.training import train_detector
from lapbench.nets.hardware import Hardware
from lapbench.video.recordings import Recording
from tests.builders import box_table, write_video

CPU, TOOLS = Hardware("cpu", False), ["grasper", "hook"]


@pytest.mark.parametrize("seed", range(8))
def test_boxes_follow_the_augmented_picture(params, seed):
    settings = params.read("detector.dinov2", TransformerDetectorParams).augment.model_copy(
        update={"smoke": 0, "circle": 0, "blur": 0}
    )
    y, x = np.indices((200, 360)) + 0.5
    image = np.repeat(255 * (np.hypot((x - 150) / 50, (y - 90) / 25) < 1)[..., None], 3, 2).astype(np.uint8)
    moved, (box,), _ = augment(
        image, np.array([[100.0, 65, 200, 115]]), (280, 168), settings, np.random.default_rng(seed)
    )
    rows, columns = np.nonzero(moved.max(-1) > moved.max() / 2)
    assert box == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=2)


@pytest.fixture(scope="module")
def train(params, tmp_path_factory):
    """White squares on red, which are hooks."""
    folder, rng, t = tmp_path_factory.mktemp("squares"), np.random.default_rng(0), np.arange(16.0)
    boxes, recordings = {}, {}
    for case in ("train", "val"):
        x, y, images = (
            rng.integers(40, 160, 16),
            rng.integers(35, 65, 16),
            np.full((16, 100, 200, 3), (150, 50, 50), "u1"),
        )
        for image, column, row in zip(images, x, y, strict=True):
            image[row - 30 : row + 30, column - 30 : column + 30] = 230
        recordings[case] = Recording(write_video(folder / f"{case}.mp4", t, images, rate=1))
        boxes[case] = box_table(t, ("hook", 1, x, y), case=case).assign(width=200, height=100)

    def run(name, terms, **changes):
        small = {"imgsz": 128, "batch": 4, "tuned_blocks": 1} | changes
        settings = params.read("detector.dinov2", TransformerDetectorParams).model_copy(update=small)
        history = train_detector(
            "dinov2", settings, boxes, recordings, TOOLS, terms, CPU, folder / name, folder / "unfinished"
        )
        return folder / name, history

    return run


def test_it_learns_and_fine_tunes_and_its_card_says_from_what(train):
    first, history = train("first.pt", "theirs", epochs=12)
    assert history[-1]["map50"] > 0.8
    second, history = train("second.pt", "ours", epochs=1, lr=1e-4, weights=str(first))
    assert history[0]["map50"] > 0.7
    card = network.load(second)[0].card
    assert (card.tools, card.imgsz, card.cases, card.terms) == (TOOLS, 128, ["train", "val"], ["ours", "theirs"])


def test_an_interrupted_training_goes_on_to_the_same_weights(train, monkeypatch):
    whole, _ = train("whole.pt", "", epochs=2)

    def interrupt(message):
        if "epoch 1 of" in message:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("lapbench.detection.training.say", interrupt)
        train("resumed.pt", "", epochs=2)
    steps = []
    monkeypatch.setattr("lapbench.detection.dino_training.progress", lambda items, label: steps.append(label) or items)
    resumed, history = train("resumed.pt", "", epochs=2)
    assert steps == ["Epoch 2"] and len(history) == 2
    torch.testing.assert_close(torch.load(resumed)["state"], torch.load(whole)["state"], rtol=0, atol=0)
