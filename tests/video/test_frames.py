import numpy as np
import pytest
from PIL import Image

import lapbench
from lapbench import UserError
from lapbench.video.finding import find_recordings
from lapbench.video.frames import decode, nearest
from lapbench.video.recordings import Recording
from tests.builders import clock_image, read_clock, write_video

AWKWARD = [
    "anamorphic.mp4",
    "interlaced.mpg",
    "late-start.ts",
    "mpeg4.avi",
    "ntsc.mp4",
    "plain.mp4",
    "variable-rate.mp4",
]
TIMES = np.arange(300) / 25


def assert_shows_each_second(frames):
    frames = list(frames)
    assert [read_clock(frame.image) for frame in frames] == pytest.approx(range(12), abs=0.05)
    assert [frame.time_s for frame in frames] == pytest.approx(range(12), abs=0.05)
    for frame in frames:
        assert frame.image.shape == (240, 320, 3)
        assert frame.image[200, 40].tolist() == pytest.approx([255, 0, 0], abs=30)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_videos(real_data, name):
    assert_shows_each_second(lapbench.read_frames(real_data / "awkward-video" / name, fps=1))
    recording = Recording(real_data / "awkward-video" / name)
    timing = recording.timing()
    assert timing.times_s == pytest.approx([frame.time_s for frame in recording.every_frame()]) and not timing.holes


@pytest.mark.parametrize("name", AWKWARD)
def test_decord_is_right_or_refuses_by_name(real_data, name):
    frames = nearest(Recording(real_data / "awkward-video" / name).every_frame("decord"), 1)
    if name in ("plain.mp4", "ntsc.mp4"):
        assert_shows_each_second(frames)
    else:
        with pytest.raises(UserError, match=f"{name}: decord cannot be trusted"):
            list(frames)


@pytest.mark.parametrize("reader", ["pyav", "decord"])
def test_a_cut_file_says_how_far_it_goes(real_data, reader):
    with pytest.raises(UserError, match=r"cut-short.mp4: .* as far as [5-7]\.\d s"):
        list(Recording(real_data / "awkward-video/cut-short.mp4").every_frame(reader))


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "libx264"), ("a.avi", "libx264"), ("a.avi", "mpeg4"), ("a.mp4", "libx264")]
)
def test_whole_files_are_read_and_cut_ones_refused(tmp_path, name, codec):
    path = write_video(tmp_path / name, TIMES, codec=codec, options={"movflags": "faststart"} if "mp4" in name else {})
    assert_shows_each_second(lapbench.read_frames(path, 1))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(UserError, match="cut short"):
        list(lapbench.read_frames(path, 1))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_is_undone(tmp_path, degrees):
    stored = [np.rot90(clock_image(time_s), -degrees // 90) for time_s in TIMES]
    assert_shows_each_second(lapbench.read_frames(write_video(tmp_path / "a.mp4", TIMES, stored, rotation=degrees), 1))


def test_each_sample_is_the_nearest_frame(tmp_path):
    path = write_video(tmp_path / "a.mp4", [0, 0.4, 1.2, 1.6, 4])
    assert [frame.index for frame in lapbench.read_frames(path, 1)] == [0, 2, 3, 4, 4]
    assert [frame.index for frame in lapbench.read_frames(path)] == [0, 1, 2, 3, 4]
    assert [frame.index for frame in Recording(path).distinct_frames(25)] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("content", [b"", b"not a video"])
def test_other_files_are_named(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(UserError, match=r"a\.mp4: cannot be read as a video"):
        list(lapbench.read_frames(tmp_path / "a.mp4"))


def test_stills_are_named_by_case_and_frame(tmp_path):
    (tmp_path / "op 7").mkdir()
    for name in ("v02_000400.jpg", "v02_000025.JPG", "v02_000400_flip.jpg", "._v02_000450.jpg", "op 7/50.png"):
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    found = find_recordings([tmp_path], 25)
    assert {case: [(f.index, f.time_s) for f in each.distinct_frames(25)] for case, each in found.items()} == {
        "v02": [(25, 1), (400, 16)],
        "op 7": [(50, 2)],
    }


@pytest.mark.parametrize("seed", range(6))
def test_skipping_pictures_changes_no_sample(tmp_path, seed):
    rng = np.random.default_rng(seed)
    times_s = np.cumsum(rng.choice([1, 1, 1, 2, 9][: 1 + 4 * (seed % 2)], 200)) / 25
    picture = np.kron(rng.integers(256, size=(8, 40, 3)), np.ones((8, 8, 1))).astype(np.uint8)
    images = [np.roll(picture, at, 1) for at in range(len(times_s))]
    path, fps = write_video(tmp_path / f"a.{['mp4', 'mkv'][seed % 3 // 2]}", times_s, images), rng.uniform(0.5, 6)
    assert len(list(decode(path, fps))) < 0.9 * len(times_s)
    for fast, plain in zip(lapbench.read_frames(path, fps), nearest(decode(path), fps), strict=True):
        assert (fast.index, fast.time_s) == (plain.index, plain.time_s) and (fast.image == plain.image).all()
