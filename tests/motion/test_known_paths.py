"""The errors of `analyze`'s own function on instruments that move along known paths, from their true masks."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.known_paths import errors, materials
from lapbench.analysis.instruments import FollowSettings, follow_table, follow_video
from lapbench.core.opencv import cv2
from lapbench.data.boxes import BOX, COLUMNS, looked_at, present, read_boxes, with_empty_frames, write_boxes
from lapbench.detection.detector import Detector
from lapbench.detection.layout import Prediction
from lapbench.detection.settings import DetectParams
from lapbench.motion.apm import measure
from lapbench.motion.settings import MotionParams
from lapbench.phantom.curves import noise
from lapbench.phantom.cutouts import CANVAS, SHAFT_PX, TIP, TISSUE_SIZE, Cutout
from lapbench.phantom.known_paths import SCENARIOS, KnownPaths
from lapbench.tracking.grey_bar import WEIGHTS, read_direction_weights
from lapbench.tracking.registry import make_tracker, read_settings
from lapbench.tracking.spreading import spread
from lapbench.video.recordings import Recording

DETECT = DetectParams(fps=2, imgsz=None, conf=0.03, iou=0.5)
BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}


class TrueMasks:
    """In the place of a detector. It names each tip `tool`, and sees nothing in the samples that are `blind`."""

    box_rows = Detector.box_rows
    has_masks = True

    def __init__(self, video, recording, tool="grasper", blind=lambda time_s: False):
        self.tools = [tool or "grasper"]
        self._video = video
        self._named = tool is not None
        self._samples = [(frame.index, blind(frame.time_s)) for frame in recording.distinct_frames(DETECT.fps)]

    def predictions(self, images, *_):
        tips = self._video.tips()
        for _, (frame, is_blind) in zip(images, self._samples, strict=True):
            centres = tips.loc[tips["frame"] == frame, ["tip_x", "tip_y"]].to_numpy()
            boxes = np.column_stack([centres - 25, centres + 25, np.full((len(centres), 2), (0.9, 0))])
            logits = cv2.resize(self._video.mask(frame), (126, 70), interpolation=cv2.INTER_AREA) - np.float32(127.5)
            yield Prediction(boxes[: len(boxes) * (self._named and not is_blind)], logits - 999 * is_blind)


def drawn_materials():
    """A grey shaft with pale jaws, and red tissue."""
    rng = np.random.default_rng(0)
    x, y = np.meshgrid(np.arange(CANVAS[0]) - TIP.real, np.arange(CANVAS[1]) - TIP.imag)
    opacity = (np.minimum(SHAFT_PX / 2 + 0.02 * x, 8 + 0.3 * x) - np.abs(y)).clip(0, 1) * (x > 0)
    grey = np.where(x < 90, 170 + 25 * noise(rng, x.shape, 8), 70 - 0.5 * np.abs(y))
    cutout = Cutout(cv2.convertScaleAbs(np.dstack([grey * opacity] * 3 + [255 * opacity])), from_left=True)
    tissue = cv2.convertScaleAbs((1 + 0.15 * noise(rng, TISSUE_SIZE[::-1], 10, 40))[..., None] * (170, 70, 60))
    return [cutout], [tissue]


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    made = {}

    def make(scenario, source=None):
        key = scenario, source is None
        if key not in made:
            video = KnownPaths(BY_NAME[scenario], *(source or drawn_materials()), seed=7, duration_s=6, size=(426, 240))
            made[key] = video, Recording(video.write(tmp_path_factory.mktemp("known") / "op.mp4"))
        return made[key]

    return make


@pytest.fixture(scope="module")
def analyse(params, run):
    def follow(video, recording, motion=None, **options):
        tracker = make_tracker("ports", read_settings(params, "ports"), run)
        detector = TrueMasks(video, recording, **options)
        followed = follow_video("op", recording, detector, DETECT, tracker, FollowSettings.read(params))
        motion = motion or params.read("motion", MotionParams)
        return followed.tracks, measure(followed.tracks, motion, followed.scene).apms

    return follow


def assert_near(found, path=0.05, acceleration=0.15, mm=0.15):
    assert (found["total_path"], found["velocity"]) == pytest.approx((0, 0), abs=path)
    assert found["acceleration"] == pytest.approx(0, abs=acceleration)
    assert found["total_path_mm"] == pytest.approx(0, abs=mm)
    assert found["measured"] > 0.95


@pytest.mark.parametrize("scenario", ["quick reaches", "strokes", "following camera", "rolling camera", "smoke"])
def test_drawn_instruments(film, analyse, scenario):
    video, recording = film(scenario)
    tracks, apms = analyse(video, recording)
    found = errors(video, apms, tracks)
    assert_near(found)
    assert found["idf1"] > 0.95
    assert (apms["fps"], apms["followed_fps"]) == pytest.approx((2, 25), rel=0.02)


def test_two_like_instruments_that_cross_leave_and_return_keep_their_paths_and_identities(analyse, tmp_path):
    video = KnownPaths(BY_NAME["crossing"], *drawn_materials(), seed=7, size=(426, 240))
    tracks, apms = analyse(video, Recording(video.write(tmp_path / "op.mp4")))
    found = errors(video, apms, tracks)
    assert_near(found)
    assert found["idf1"] > 0.95 and present(tracks)["track"].nunique() == 2


def test_real_instruments(real_data, params, film, analyse):
    source = materials(real_data / "endoscapes/val_seg", FollowSettings.read(params).follow.shaft)
    for scenario in ("strokes", "rolling camera", "deforming tissue"):
        video, recording = film(scenario, source)
        assert_near(errors(video, analyse(video, recording)[1]), path=0.08)


def test_an_instrument_is_followed_across_missed_detections(film, analyse):
    video, recording = film("strokes")
    assert_near(errors(video, analyse(video, recording, blind=lambda time_s: time_s // 1 % 3 == 1)[1]))


def test_an_instrument_that_no_box_names_is_kept_as_unknown_and_has_no_millimetres(film, analyse):
    video, recording = film("strokes")
    tracks, apms = analyse(video, recording, tool=None)
    assert set(present(tracks)["tool"]) == {"unknown"} and apms["tools"] == {}
    assert errors(video, apms)["total_path"] == pytest.approx(0, abs=0.05)
    assert apms["corrected"]["total_path_mm"] is None


def test_a_clipper_has_millimetres_only_once_its_width_is_given(film, analyse, params):
    video, recording = film("strokes")
    corrected = analyse(video, recording, tool="clipper")[1]["corrected"]
    assert corrected["total_path_mm"] is None and "shaft_mm_by_tool" in corrected["withheld"]["total_path_mm"]
    given = params.read("motion", MotionParams).model_dump()
    given["corrected"]["shaft_mm_by_tool"] = {"Clipper": 10}
    corrected = analyse(video, recording, MotionParams(**given), tool="clipper")[1]["corrected"]
    assert corrected["total_path_mm"] == pytest.approx(2 * video.truth().total_path_mm, rel=0.15)


def test_its_own_table_gives_the_same_figures_again(film, analyse, params, tmp_path):
    video, recording = film("rolling camera")
    tracks, apms = analyse(video, recording)
    write_boxes(tmp_path / "tracks.csv", tracks)
    followed = follow_table(read_boxes(tmp_path / "tracks.csv"), recording, FollowSettings.read(params))
    again = measure(followed.tracks, params.read("motion", MotionParams), followed.scene).apms
    assert again["corrected"]["total_path"] == pytest.approx(apms["corrected"]["total_path"], rel=0.01)
    assert again["pixel"] == pytest.approx(apms["pixel"], rel=0.01) and again["fps"] == pytest.approx(2, rel=0.02)


def test_jittering_boxes_get_their_motion_from_the_pixels_in_them(film, analyse, params):
    video, recording = film("strokes")
    tracks = present(analyse(video, recording)[0])
    boxes = tracks.loc[tracks["detected"], [*COLUMNS, "track"]]
    boxes[BOX] += np.random.default_rng(0).normal(0, 4, (len(boxes), 4))
    followed = follow_table(boxes, recording, FollowSettings.read(params))
    apms = measure(followed.tracks, params.read("motion", MotionParams), followed.scene).apms
    as_far_as_the_table = copy(video)
    as_far_as_the_table.time_s = video.time_s[: boxes["frame"].max() + 1]
    assert errors(as_far_as_the_table, apms)["velocity"] == pytest.approx(0, abs=0.05)


def test_a_table_that_has_lost_its_first_and_last_boxes_keeps_its_path(film, analyse, params):
    video, recording = film("strokes")
    tracks = present(analyse(video, recording)[0])
    boxes = tracks.loc[tracks["detected"], [*COLUMNS, "track"]]

    def path(rows):
        followed = follow_table(with_empty_frames(rows, looked_at(boxes)), recording, FollowSettings.read(params))
        apms = measure(followed.tracks, params.read("motion", MotionParams), followed.scene).apms
        return apms["corrected"]["total_path"]

    assert path(boxes[3:-3]) == pytest.approx(path(boxes), rel=0.03)


def test_a_mark_is_spread_along_the_true_path(film, params):
    video, recording = film("quick reaches")
    tips = video.tips().set_index("frame")[["tip_x", "tip_y"]]
    box = np.r_[tips.loc[70] - 25, tips.loc[70] + 25]
    frames = list(recording.frames_at(range(45, 96)))
    (rows,) = spread(frames, frames[70 - 45], box[None], FollowSettings.read(params).follow.align)
    assert rows["frame"].tolist() == list(range(45, 96))
    np.testing.assert_allclose(rows[["x1", "y1"]] + 25, tips.loc[45:95], atol=8)


class TrueBoxes(TrueMasks):
    has_masks = False

    def predictions(self, images, *_):
        return (Prediction(prediction.boxes) for prediction in super().predictions(images))


def test_boxes_alone_get_their_shafts_without_a_second_decoding(film, params, run, monkeypatch):
    video, recording = film("rests")
    ports = make_tracker("ports", read_settings(params, "ports"), run)
    told = []

    def link_case(table, footage):
        told.append(present(table).reset_index(drop=True))
        return ports.link_case(table, footage)

    with monkeypatch.context() as patch:
        patch.delattr(Recording, "frames_at")
        tracker = replace(ports, link_case=link_case)
        detector = TrueBoxes(video, recording)
        followed = follow_video("op", recording, detector, DETECT, tracker, FollowSettings.read(params))
    from_footage = read_direction_weights(told[0].drop(columns=WEIGHTS), recording)
    assert (from_footage.max(1) > 2).mean() > 0.8
    assert read_direction_weights(told[0], recording) == pytest.approx(from_footage)
    assert present(followed.tracks)["track"].nunique() == 2
    assert WEIGHTS not in followed.tracks
