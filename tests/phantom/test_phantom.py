import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from lapbench.data.boxes import present
from lapbench.phantom.anatomy import SHAPE, Anatomy, to_texture
from lapbench.phantom.findings import grades
from lapbench.phantom.generate import generate
from lapbench.phantom.operation import Operation, PhantomParams
from lapbench.phantom.render import Renderer
from lapbench.video.frames import is_synthetic


@pytest.fixture(scope="module")
def phantom(params):
    return params.read("phantom", PhantomParams)


@pytest.fixture(scope="module")
def tables(phantom):
    return Operation(phantom, 0).tables()


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ((0, 0, 0), (1, 1, 1)),
        ((1, 0, 1), (2, 2, 2)),
        ((0, 1, 2), (3, 3, 3)),
        ((3, 1, 1), (4, 4, 3)),
        ((4, 2, 2), (5, 6, 4)),
    ],
)
def test_findings_set_the_grades(levels, expected):
    assert tuple(grades(dict(zip(("adhesions", "inflammation", "fat"), levels, strict=True))).values()) == expected


def test_nothing_but_the_findings_tells_of_the_grade(phantom):
    operations = [Operation(phantom, number) for number in range(100, 700)]
    others = [
        (each.duration_s, *each.camera.colour_gain, each.camera.smoke.mean(), each.findings[0].start_s)
        for each in operations
    ]
    for column in np.transpose(others):
        assert abs(spearmanr(column, [each.grades["parkland"] for each in operations]).statistic) < 0.13


def test_the_first_window_shows_no_finding(phantom):
    operation, healthy = Operation(phantom, 22), Operation(phantom, 22)
    healthy.findings = []
    same = [np.array_equal(*pair) for pair in zip(operation.frames(), healthy.frames(), strict=True)]
    assert all(same[:5]) and not any(np.array(same)[55:] & ~operation.camera.outside[55:])


def test_raters_are_good_but_imperfect(phantom):
    tables = [Operation(phantom, number).tables() for number in range(100, 200)]
    given, true = (pd.concat([each[name] for each in tables]) for name in ("grades", "truth/grades"))
    both = given.merge(true.melt("case", var_name="scale"))
    assert (both["grade"] == both["value"]).groupby([both["scale"], both["rater"]]).mean().between(0.6, 0.95).all()


def test_all_tools_appear_and_the_graspers_cross_leave_and_return(tables, params):
    truth = tables["truth/instruments"]
    assert set(truth["tool"]) == set(params.values["tools"])
    graspers = truth[truth["tool"] == "grasper"]
    x = graspers.pivot(index="frame", columns="track", values="tip_x_px").dropna()
    assert set(np.sign(x[1] - x[2])) == {-1, 1}
    identities = graspers.groupby("track")[["track_in_body", "track_in_view"]].nunique()
    assert identities["track_in_body"].tolist() == [2, 2] and (identities["track_in_view"] > 2).all()


def test_true_tips_follow_from_the_true_camera(tables):
    rows = tables["truth/instruments"].merge(tables["truth/camera"], on="frame")
    across = (rows["tip_x_mm"] - rows["x_mm"] + 1j * (rows["tip_y_mm"] - rows["y_mm"])) * np.exp(-1j * rows["roll_rad"])
    pixel = (
        across * rows["focal_px"] / (rows["tip_z_mm"] - rows["z_mm"]) + rows["centre_x_px"] + 1j * rows["centre_y_px"]
    )
    assert np.abs(pixel - rows["tip_x_px"] - 1j * rows["tip_y_px"]).max() < 1e-6


def test_tissue_is_drawn_where_the_true_camera_puts_it(phantom):
    operation, anatomy = Operation(phantom, 50), Anatomy(np.random.default_rng(0))
    renderer = Renderer(np.random.default_rng(0), anatomy, operation.camera)
    for x_mm, y_mm, at in [(0, 0, 10), (25, -10, 40), (-10, 15, 70)]:
        u, v = (round(value) for value in to_texture(x_mm, y_mm))
        texture = np.zeros((*SHAPE, 3), np.uint8)
        texture[v - 4 : v + 5, u - 4 : u + 5] = 200
        spot = renderer.tissue(at, texture)[..., 0].astype(float)
        drawn = [(spot * (axis + 0.5)).sum() / spot.sum() for axis in np.indices(spot.shape)[::-1]]
        point = np.array([x_mm, y_mm + operation.camera.breath_mm[at], anatomy.depth_mm[v, u]])
        assert drawn == pytest.approx(operation.camera.pose(at).project(point), abs=0.3)


def test_true_boxes_fit_the_drawn_tool(phantom):
    slow = phantom.model_copy(update={"tracked_fps": 1})
    operation = Operation(slow, 0)
    boxes, frames = present(operation.tables()["boxes"]).query("tool == 'bipolar'"), list(operation.frames())
    shares = []
    for row in boxes[~operation.camera.outside[boxes["frame"]]].itertuples():
        image = frames[row.frame].astype(int)
        blue = (image[..., 2] > 2.5 * image[..., 0]) & (image[..., 2] > 120)
        if blue.any():
            shares.append(blue[int(row.y1) : int(row.y2) + 1, int(row.x1) : int(row.x2) + 1].sum() / blue.sum())
    assert len(shares) > 5 and min(shares) > 0.98


def test_any_frame_rate_films_the_same_operation(phantom, tables):
    slow = Operation(phantom.model_copy(update={"tracked_fps": 1}), 0).tables()["truth/instruments"]
    both = slow.merge(tables["truth/instruments"], on=["time_s", "track"])
    assert len(both) == len(slow) and np.allclose(both["x1_x"], both["x1_y"])


def test_files_are_tagged_and_the_same_for_any_number_of_workers(phantom, run, tmp_path):
    small = phantom.model_copy(update={"cases": 2, "tracked_cases": 1, "tracked_fps": 1})
    contents = []
    for workers in (1, 2):
        generate(small, tmp_path / str(workers), run.model_copy(update={"workers": workers}))
        contents.append([path.read_bytes() for path in sorted((tmp_path / str(workers)).rglob("*.*"))])
    assert contents[0] == contents[1]
    assert is_synthetic(tmp_path / "1/videos/synthetic_001.mp4")
