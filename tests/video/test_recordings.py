"""Footage as recorders leave it."""

import av
import numpy as np
import pytest

from lapbench import UserError, read_frames
from lapbench.core.naming import footage_names
from lapbench.data.context import Context
from lapbench.difficulty.clips import read_clip
from lapbench.difficulty.settings import FramesParams
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording
from tests.builders import clock_image, read_clock, write_video

T = np.arange(100) / 25


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("Müller é 1.MOV", "libx265"),
        ("a.mkv", "libsvtav1"),
        ("a.AVI", "mpeg4"),
        ("a.mpg", "mpeg2video"),
        ("a.MTS", "libx264"),
        ("a.wmv", "wmv2"),
        ("a.webm", "libvpx"),
    ],
)
def test_containers_and_codecs(tmp_path, name, codec):
    write_video(tmp_path / name, T, codec=codec)
    (recording,) = find_recordings([tmp_path], 25).values()
    recording.validate()
    assert [read_clock(frame.image) for frame in recording.distinct_frames(1)] == [0, 1, 2, 3]


def test_ten_bits_at_4k(tmp_path):
    image = clock_image(0).repeat(9, 0).repeat(12, 1)
    (frame,) = read_frames(write_video(tmp_path / "a.mp4", [0], [image], pixels="yuv420p10le"))
    assert frame.image.shape == (2160, 3840, 3) and frame.image[-1, 0] == pytest.approx([255, 0, 0], abs=4)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("op part {}", []), ("op/Part{:02d}", []), ("op_{}", ["OP"]), ("op/{}", ["op"]), ("op/VID{:04d}", ["op"])],
)
def test_ten_parts_equal_the_unsplit_video(tmp_path, pattern, names):
    (tmp_path / "op").mkdir()
    for number, times in enumerate(np.split(T, 10), 1):
        write_video(tmp_path / f"{pattern.format(number)}.mp4", times - times[0], list(map(clock_image, times)))
    frames = list(find_recordings([tmp_path], 25, names)["op"].every_frame())
    assert [frame.index for frame in frames] == list(range(100))
    assert [frame.time_s for frame in frames] == pytest.approx(T) == [read_clock(frame.image) for frame in frames]


def test_numbered_videos_are_joined_only_when_that_is_clear(tmp_path):
    for name in ("patient_1", "patient_2", "x/a_part1", "x/a_part3", "y/op/1", "y/op/2"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.mp4").touch()
    assert list(find_recordings(tmp_path.glob("*.mp4"), 25)) == ["patient_1", "patient_2"]
    assert list(find_recordings([tmp_path / "y"], 25, ["1", "2"])) == ["1", "2"]
    for folder, message in (("x", "part 2 is missing"), ("y", "could be cases, or parts")):
        with pytest.raises(UserError, match=message):
            find_recordings([tmp_path / folder], 25)


def test_a_label_finds_its_video_however_it_is_typed():
    found = footage_names(["müller 1.MP4", "7"], ["Mu\u0308ller 1", "007"])
    assert found == {"müller 1.MP4": "Mu\u0308ller 1", "7": "7"}


def test_windows_count_from_the_start_and_excluded_time_is_not_seen(tmp_path):
    (tmp_path / "cases.csv").write_text("case,start_s\na,0:03\n")
    (tmp_path / "intervals.csv").write_text("case,start_s,end_s,kind\na,5,7,Excluded\n")
    video = write_video(tmp_path / "a.mp4", range(12), [np.full((32, 32, 3), 20 * at, np.uint8) for at in range(12)])
    recording = Context.read(tmp_path / "cases.csv", tmp_path / "intervals.csv").cut("a", Recording(video))
    clip = read_clip(recording, FramesParams(reader="pyav", fps=1, size=32, window_s=4, w_max=3))
    assert (clip.mean((1, 2, 3)) / 20).round().tolist() == [3, 4, 4, 4, 7, 8, 9, 10]
    assert [frame.time_s for frame in recording.distinct_frames(1)] == [3, 4, 7, 8, 9, 10, 11]


def test_unusable_files_are_named(tmp_path):
    write_video(tmp_path / "black.mp4", T, np.zeros((100, 64, 64, 3), np.uint8))
    write_video(tmp_path / "wide.mp4", [0], np.zeros((1, 16, 8200, 3), np.uint8))
    write_video(tmp_path / "long.mkv", [0, 25 * 3600])
    whole = write_video(tmp_path / "cut.mp4", T, options={"movflags": "faststart"}).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: 2 * len(whole) // 3])
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        stream, sound = (
            container.add_stream("aac", 8000),
            av.AudioFrame.from_ndarray(np.zeros((1, 1024), "f4"), "fltp", "mono"),
        )
        sound.sample_rate = 8000
        container.mux([*stream.encode(sound), *stream.encode(None)])
    causes = {
        "black": "black from start",
        "wide": "limit is 8192",
        "long": "limit is 24",
        "cut": "cut short",
        "sound": "no video",
    }
    for case, recording in find_recordings([tmp_path], 25).items():
        with pytest.raises(UserError, match=f"{recording.path.name}: .*{causes[case]}"):
            recording.validate()


def touched(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


@pytest.mark.parametrize(
    "names",
    [
        ["Ch1_001_V.MP4", "Ch1_001_CH001_V.MP4", "Ch1_002_V.MP4"],
        ["ch1_video_01.mp4", "ch1_video_03.mp4", "ch1_video_10.mp4"],
        ["20240105_235500.mp4", "20240106_001000.mp4"],
        ["GH010123.MP4", "GH020123.MP4", "GH010124.MP4"],
        ["BDMV/STREAM/00000.MTS", "BDMV/STREAM/00001.MTS"],
    ],
)
def test_a_recorders_files_are_joined_in_order_or_asked_about(tmp_path, names):
    files = touched(tmp_path / "op", names)
    touched(files[0].parent, ["ch1_image_002.jpg"])
    assert {case: each.files for case, each in find_recordings([tmp_path], 25, ["op"]).items()} == {"op": files}
    with pytest.raises(UserError, match="could be cases, or parts of one"):
        find_recordings([tmp_path], 25)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ch1_video_01.mp4", "ch2_video_02.mp4"], "2 channels"),
        (["video1.mp4", "video1 edited 2.mp4"], "give no order"),
        (["1.mp4", "3.mp4"], "part 2 is missing"),
    ],
)
def test_files_that_are_not_one_video_are_not_joined(tmp_path, names, message):
    touched(tmp_path / "op", names)
    with pytest.raises(UserError, match=message):
        find_recordings([tmp_path], 25, ["op"])


def test_footage_that_is_left_out_is_named(tmp_path, capsys):
    touched(tmp_path, ["a.mp4", "b.h264", "snapshot.png", "Thumbs.db", "__MACOSX/a.mp4"])
    assert list(find_recordings([tmp_path], 25)) == ["a"]
    said = capsys.readouterr().err
    assert "b.h264" in said and "snapshot.png" in said and "Thumbs" not in said
