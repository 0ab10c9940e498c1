"""Our matching of boxes against pycocotools', on boxes with ties, duplicates and crowds."""

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from lapbench.data.boxes import BOX
from lapbench.detection.scoring import confusion, score_boxes

TOOLS = ["grasper", "hook", "scissors"]
FRAMES = 40


def random_boxes(rng, frames):
    """On a coarse grid, so that many overlaps and scores are equal."""
    top_left = 4.0 * rng.integers(4, size=(len(frames), 2))
    table = pd.DataFrame(np.hstack([top_left, top_left + 4 * rng.integers(4, 8, top_left.shape)]), columns=BOX)
    table = table.assign(case="a", frame=frames, time_s=frames, width=64, height=64)
    return table.assign(tool=rng.choice(TOOLS, len(frames)), score=rng.integers(1, 11, len(frames)) / 10)


def by_pycocotools(truth, found):
    def dataset(table):
        coco = COCO()
        coco.dataset = {"images": [{"id": frame} for frame in range(FRAMES)], "annotations": []}
        coco.dataset["categories"] = [{"id": number} for number in range(len(TOOLS))]
        for number, row in enumerate(table.itertuples(), 1):
            box = {"bbox": [row.x1, row.y1, row.x2 - row.x1, row.y2 - row.y1], "area": 1, "iscrowd": 0}
            about = {"id": number, "image_id": row.frame, "category_id": TOOLS.index(row.tool), "score": row.score}
            coco.dataset["annotations"].append(box | about)
        coco.createIndex()
        return coco

    evaluation = COCOeval(dataset(truth), dataset(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_equal_pycocotools(seed):
    rng = np.random.default_rng(seed)
    truth = random_boxes(rng, np.append(np.arange(FRAMES), rng.integers(FRAMES, size=150)))
    found = random_boxes(rng, np.append(rng.integers(FRAMES, size=300), [7] * 400))
    expected = by_pycocotools(truth, found).eval["precision"][..., 0, -1].mean(1)
    scores = score_boxes(truth, found)
    assert [scores["tools"][tool]["ap50"] for tool in TOOLS] == pytest.approx(expected[0], abs=1e-12)
    assert scores["map"] == pytest.approx(expected.mean(), abs=1e-12)

    confident = found[found["score"] >= 0.25]
    images = by_pycocotools(truth.assign(tool="grasper"), confident.assign(tool="grasper")).evalImgs[:FRAMES]
    pairs = [
        (truth["tool"].iloc[int(true) - 1], confident["tool"].iloc[box - 1])
        for image in images
        for true, box in zip(image["dtMatches"][0], image["dtIds"], strict=True)
        if true
    ]
    counts = np.array(confusion(truth, found)["counts"])
    assert counts[:3, :3].tolist() == [[pairs.count((true, named)) for named in TOOLS] for true in TOOLS]
    assert counts[:3].sum() == len(truth)
