import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import lapbench
from lapbench.data.masks import MaskFile
from lapbench.detection import network
from lapbench.detection.augment import augment
from lapbench.detection.batches import Sampler
from lapbench.detection.detector import Detector
from lapbench.detection.dino import TransformerDetector
from lapbench.detection.evaluation import evaluate
from lapbench.detection.labelled import LabelledCase
from lapbench.detection.losses import MixedLoss
from lapbench.detection.masks import Overlap
from lapbench.detection.settings import TransformerDetectorParams
from lapbench.detection.training import train_detector
from lapbench.detection.validation import Validation
from lapbench.nets.hardware import Hardware
from lapbench.video.recordings import Recording
from tests.builders import box_table, write_video

CPU = Hardware("cpu", False)
TOOLS = ["grasper", "hook"]


@pytest.fixture(scope="module")
def settings(params):
    small = {"imgsz": 128, "batch": 4, "tuned_blocks": 1, "min_steps": 0}
    return params.read("detector.dinov2", TransformerDetectorParams).model_copy(update=small)


@pytest.mark.parametrize("seed", range(8))
def test_boxes_and_masks_follow_the_augmented_picture(settings, seed):
    plain = settings.augment.model_copy(update={"smoke": 0, "circle": 0, "blur": 0, "shade": 0})
    y, x = np.indices((200, 360)) + 0.5
    mask = (np.hypot((x - 150) / 50, (y - 90) / 25) < 1).astype(np.uint8)
    box = np.array([[100.0, 65, 200, 115]])
    changed = augment(np.dstack([255 * mask] * 3), box, mask, (280, 168), plain, np.random.default_rng(seed))
    bright = changed.image.max(-1) > changed.image.max() / 2
    rows, columns = np.nonzero(bright)
    assert changed.boxes[0] == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=2)
    assert Overlap.of(changed.mask, bright).dice > 0.97


def test_dice_is_pooled_and_leaves_out_what_is_unlabelled():
    first = Overlap.of(np.array([[1, 1, 0, 255]]), np.array([[True, False, True, True]]))
    second = Overlap.of(np.array([[1, 1, 1, 1]]), np.ones((1, 4), bool))
    assert (first.dice, (first + second).dice) == (2 * 1 / (2 + 2), 2 * 5 / (6 + 6))


def test_the_threshold_is_that_of_the_best_f1():
    truth = np.array([[0, 0, 10, 10, 1, 0], [20, 0, 30, 10, 1, 0], [40, 0, 50, 10, 1, 1]], float)
    # Right, a second reading, right, the wrong tool, and nothing.
    found = np.array(
        [[0, 0, 10, 10, 0.09, 0], [1, 0, 10, 10, 0.05, 0], [20, 0, 30, 10, 0.04, 0], [40, 0, 50, 10, 0.01, 0]]
    )
    point = Validation([truth], [found], Overlap()).operating_point()
    assert (point.raw_threshold, point.precision, point.recall) == pytest.approx((0.025, 2 / 3, 2 / 3))


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """White squares on red, which are hooks. One source has boxes, and another has masks."""
    folder = tmp_path_factory.mktemp("squares")
    rng = np.random.default_rng(0)
    times_s = np.arange(12.0)
    made = {}
    for name in ("train", "val", "train_masks", "val_masks"):
        x = rng.integers(40, 160, len(times_s))
        y = rng.integers(35, 65, len(times_s))
        images = np.full((len(times_s), 100, 200, 3), (150, 50, 50), "u1")
        for image, column, row in zip(images, x, y, strict=True):
            image[row - 30 : row + 30, column - 30 : column + 30] = 230
        recording = Recording(write_video(folder / f"{name}.mp4", times_s, images, rate=1))
        boxes = box_table(times_s, ("hook", 1, x, y), case=name).assign(width=200, height=100)
        if name.endswith("masks"):
            masks = {at: MaskFile(folder / f"{name}{at}.png", None) for at in range(len(images))}
            for at, mask in masks.items():
                Image.fromarray(images[at, ..., 1] == 230).save(mask.path)
            made[name] = LabelledCase(name, name[:-6], "others", recording, boxes[:0], "outlines", masks=masks)
        else:
            made[name] = LabelledCase(name, name, "theirs", recording, boxes, "boxes")
    return made


def test_a_loss_counts_only_where_its_source_has_that_label(cases, settings):
    examples = [frame.example(TOOLS, 128) for name in ("train", "train_masks") for frame in cases[name].frames()]
    batch = Sampler(examples, (140, 56), settings).draw(np.random.default_rng(0))
    assert batch.has_boxes.tolist() == [True, True, True, False] == (~batch.has_mask).tolist()
    model = TransformerDetector("dinov2_s", 2, masks=True).eval()

    def loss(blanked, **gains):
        images = batch.images * (torch.arange(4) != blanked)[:, None, None, None]
        changed = type(batch)(**vars(batch) | {"images": images})
        return MixedLoss(model, ["boxes"], settings.gains.model_copy(update=gains))(model, changed, CPU).item()

    no_boxes = {"box": 0, "cls": 0, "dfl": 0}
    assert loss(3, mask=0) == loss(-1, mask=0) != loss(0, mask=0)
    assert loss(0, **no_boxes) == loss(-1, **no_boxes) != loss(3, **no_boxes)


@pytest.fixture(scope="module")
def train(cases, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")

    def run(name, masks=True, **changes):
        parts = [[cases[part], *([cases[f"{part}_masks"]] if masks else [])] for part in ("train", "val")]
        changed = settings.model_copy(update=changes)
        return folder / name, train_detector(
            "dinov2", changed, *parts, TOOLS, CPU, folder / name, folder / "unfinished"
        )

    return run


@pytest.fixture(scope="module")
def first(train):
    """One pass over so few frames would be six steps."""
    return train("first.pt", epochs=1, min_steps=80)[0]


def test_from_few_frames_it_finds_boxes_and_masks_at_its_threshold(first, cases, run, tmp_path):
    detector = Detector(first, run.model_copy(update={"device": "cpu", "precision": "fp32"}), tmp_path)
    scores = evaluate(detector, [cases["val"], cases["val_masks"]], None, 0.5)
    assert min(scores.map50, scores.precision, scores.recall) > 0.8 and scores.dice > 0.85
    point = detector.card.operating_point
    assert (scores.precision, scores.recall) == pytest.approx((point.precision, point.recall), abs=0.1)
    assert (scores.cases["val"].dice, scores.cases["val_masks"].map50) == (None, None)


def test_detect_writes_a_mask_for_each_frame_and_names_it_as_the_still_is(first, cases, tmp_path):
    lapbench.detect(cases["val_masks"].recording.path, weights=first, masks=tmp_path / "of video")
    found = np.array(Image.open(tmp_path / "of video/val_masks_000003.png"))
    assert set(np.unique(found)) == {0, 255} and Overlap.of(cases["val_masks"].masks[3].read(), found > 0).dice > 0.8
    assert len(list((tmp_path / "of video").glob("*.png"))) == 12
    (tmp_path / "stills").mkdir()
    Image.fromarray(next(cases["val"].frames()).image).save(tmp_path / "stills/4_21725.jpg")
    table = lapbench.detect(tmp_path / "stills", weights=first, masks=tmp_path / "of stills")
    assert Image.open(tmp_path / "of stills/4_21725.png").size == (200, 100)
    assert pd.unique(table["frame"]).tolist() == [21725]


def test_fine_tuning_on_boxes_alone_keeps_the_masks_and_the_card_says_from_what(first, train, cases):
    second, history = train("second.pt", masks=False, epochs=1, lr=1e-4, weights=str(first))
    assert history[0].map50 > 0.7
    about, maps = network.load(second)
    card = about.card
    assert (card.tools, card.imgsz, card.cases, card.terms) == (TOOLS, 128, ["train", "val"], ["others", "theirs"])
    examples = [frame.example(TOOLS, 128) for frame in cases["val_masks"].frames()]
    assert Validation.of(maps, about.layout, examples, 128, CPU).overlap.dice > 0.85


def test_an_interrupted_training_goes_on_to_the_same_weights(train, monkeypatch):
    whole, _ = train("whole.pt", epochs=2)

    def interrupt(message):
        if "epoch 1 of" in message:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("lapbench.detection.training.say", interrupt)
        train("resumed.pt", epochs=2)
    steps = []
    monkeypatch.setattr("lapbench.detection.dino_training.progress", lambda items, label: steps.append(label) or items)
    resumed, history = train("resumed.pt", epochs=2)
    assert steps == ["Epoch 2"] and len(history) == 2
    torch.testing.assert_close(torch.load(resumed)["state"], torch.load(whole)["state"], rtol=0, atol=0)
