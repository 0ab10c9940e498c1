"""Random boxes, written in each format and read back, are the same boxes."""

import numpy as np
import pandas as pd
import pytest

import lapbench
from lapbench.data.boxes import BOX, FRAME, present, read_boxes, with_empty_frames, write_boxes
from lapbench.data.formats.cholec import TOOLS
from lapbench.data.formats.coco import to_coco
from lapbench.data.formats.motchallenge import read_mot
from lapbench.data.formats.registry import GENERAL
from tests.data import files

CASES = ["007", "Müller_2"]
FRAMES = 6
# For each format: its writers, with the optional columns that each keeps.
WRITERS = {
    "lapbench": [(lambda table, folder: write_boxes(folder / "boxes.csv", table), ["score", "track"])],
    "voc": [(files.write_voc, [])],
    "yolo": [(files.write_yolo, ["score", "track"])],
    "coco": [
        (files.write_coco, ["score", "track"]),
        (lambda table, folder: files.write(folder / "a.json", to_coco(table, TOOLS)), ["score"]),
    ],
    "cvat": [(files.write_cvat_images, []), (files.write_cvat_video, ["track"])],
    "label_studio": [(files.write_label_studio, [])],
    "mot": [(files.write_mot_folders, ["track"])],
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for case in CASES:
        files.film(folder / f"{case}.mp4", FRAMES)
    return folder


def random_boxes(seed):
    """Three instruments come and go, and each case has an empty frame."""
    rng = np.random.default_rng(seed)
    frames = pd.DataFrame([(case, at, at / 25, *files.SIZE) for case in CASES for at in range(FRAMES)], columns=FRAME)
    rows = []
    for case in CASES:
        shown = np.delete(np.arange(FRAMES), rng.integers(FRAMES))
        for track, tool in enumerate(rng.choice(TOOLS, 3), 1):
            for frame in rng.choice(shown, 3, replace=False):
                x1, x2 = np.sort(rng.choice(100 * files.SIZE[0] + 1, 2, replace=False)) / 100
                y1, y2 = np.sort(rng.choice(100 * files.SIZE[1] + 1, 2, replace=False)) / 100
                rows.append((case, frame, x1, y1, x2, y2, str(tool), rng.integers(1, 100) / 100, track))
    boxes = pd.DataFrame(rows, columns=["case", "frame", *BOX, "tool", "score", "track"])
    return with_empty_frames(boxes.astype({"track": "Int64"}), frames)


def assert_same(found, expected):
    order = [name for name in ("case", "frame", "x1", "tip_x") if name in expected]
    found, expected = (table.round(6).sort_values(order, ignore_index=True) for table in (found, expected))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_every_format_has_a_round_trip():
    assert {each.name for each in GENERAL} == {*WRITERS, "deeplabcut"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("name", "variant"), [(name, at) for name in WRITERS for at in range(len(WRITERS[name]))])
def test_boxes_come_back(tmp_path, videos, name, variant, seed):
    table = random_boxes(seed)
    write, kept = WRITERS[name][variant]
    write(table, tmp_path / "labels")
    lapbench.convert(tmp_path / "labels", tmp_path / "out.csv", video=videos)
    assert_same(read_boxes(tmp_path / "out.csv"), table[[*FRAME, *BOX, "tool", *kept]])


@pytest.mark.parametrize("seed", range(4))
def test_tips_come_back(tmp_path, videos, seed):
    table = random_boxes(seed)
    files.write_deeplabcut(table, tmp_path / "labels")
    lapbench.convert(tmp_path / "labels", tmp_path / "out.csv", video=videos)
    tips = table.assign(tip_x=(table["x1"] + table["x2"]) / 2, tip_y=(table["y1"] + table["y2"]) / 2)
    columns = [*FRAME, "tool", "tip_x", "tip_y"]
    assert_same(read_boxes(tmp_path / "out.csv")[columns], tips[columns])


@pytest.mark.parametrize("seed", range(4))
def test_motchallenge_text_comes_back_with_its_labelled_frames(tmp_path, seed):
    table = random_boxes(seed).query("case == '007'")
    table = table.assign(frame=table["frame"] ** 2)
    write_boxes(tmp_path / "t.csv", table)
    lapbench.convert(tmp_path / "t.csv", tmp_path / "mot", to="mot")
    columns = ["case", "frame", *BOX, "track"]
    assert_same(read_mot(tmp_path / "mot/007.txt", "007", truth=True)[columns], table[columns])


def test_what_following_adds_comes_back(tmp_path):
    table = random_boxes(0)
    boxes = present(table).index
    table.loc[boxes[0], "tool"] = "unknown"
    table.loc[boxes[::2], ["tip_x", "tip_y", "step_x", "step_y", "shaft_px", "shaft_deg"]] = [
        1.125,
        2,
        -0.5,
        0,
        9,
        -170,
    ]
    table["detected"] = pd.Series(boxes % 2 == 0, boxes, dtype="boolean")
    write_boxes(tmp_path / "t.csv", table)
    assert_same(read_boxes(tmp_path / "t.csv"), table)
