"""Damaged, joined and oddly tagged videos. Every frame shows its own time."""

import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from lapbench import UserError, read_frames
from lapbench.core.files import read_json
from lapbench.core.opencv import cv2
from lapbench.core.params import load_yaml
from lapbench.video.frames import decode, scan
from lapbench.video.recordings import Recording
from tests.builders import clock_image, read_clock

KEY_EVERY = 25


def write(path, numbers=range(100), codec="libx264", start=0, tags=None, options=None, **settings):
    with av.open(str(path), "w", options=options or {}) as container:
        container.metadata.update(tags or {})
        x264 = {"preset": "veryfast", "sc_threshold": "0"} if codec == "libx264" else {}
        stream = container.add_stream(codec, 25, x264, width=320, height=240, gop_size=KEY_EVERY, **settings)
        for number in numbers:
            frame = av.VideoFrame.from_ndarray(clock_image(number / 25), format="rgb24")
            frame.pts = start + number
            frame.time_base = Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def packet_places(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, position, data):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)


def assert_true_around_holes(path, most_lost, numbers=range(100)):
    """Every frame has its true picture, time and number, and exactly the others lie in reported holes."""
    holes = []
    frames = list(decode(path, None, holes))
    assert [frame.time_s for frame in frames] == pytest.approx([numbers[frame.index] / 25 for frame in frames])
    assert [read_clock(frame.image) for frame in frames] == pytest.approx([frame.time_s for frame in frames])
    lost = sorted(set(range(len(numbers))) - {frame.index for frame in frames})
    assert 0 < len(lost) <= most_lost
    assert lost == [at for at, n in enumerate(numbers) if any(a - 0.01 < n / 25 < b - 0.01 for a, b in holes)]
    return holes


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
@pytest.mark.parametrize("first_lost", [30, 37, 43])
def test_a_damaged_middle_is_a_reported_hole(tmp_path, capsys, name, first_lost):
    path = write(tmp_path / name, options={"cluster_time_limit": "500"} if name == "a.mkv" else {})
    places = packet_places(path)
    start, end = places[first_lost][0], places[first_lost + 14][0]
    overwrite(path, start - 3 * (name == "a.mkv"), bytes(end - start))
    holes = assert_true_around_holes(path, 2 * KEY_EVERY)
    assert scan(path).holes[-1].end_s == holes[-1].end_s <= 3
    assert f"{name}: is damaged from 1." in capsys.readouterr().err


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mpeg4"), ("a.mov", "mjpeg")])
@pytest.mark.parametrize("damaged", [25, 41, 42, 43, 90])
def test_one_damaged_packet_costs_only_the_frames_built_on_it(tmp_path, name, codec, damaged):
    path = write(tmp_path / name, codec=codec, pix_fmt="yuvj420p" if codec == "mjpeg" else "yuv420p")
    position, size = packet_places(path)[damaged]
    overwrite(path, position, b"\x7f" * size)
    assert_true_around_holes(path, KEY_EVERY)
    assert all(read_clock(frame.image) == frame.time_s == frame.index / 25 for frame in read_frames(path, 2))
    assert len(list(Recording(path).frames_at(range(100)))) == len(list(read_frames(path)))
    if codec == "libx264":
        assert "is damaged from" in Recording(path).validate().notes[0]


def test_a_varying_rate_is_no_damage_and_damage_in_it_keeps_the_numbers(tmp_path):
    numbers = [*range(30), *range(30, 130, 20), *range(130, 200, 2)]
    for name in ("a.ts", "a.mkv", "a.mp4"):
        path = write(tmp_path / name, numbers)
        assert [frame.index for frame in read_frames(path)] == list(range(len(numbers))) and not scan(path).holes
    position, size = packet_places(path)[25]
    overwrite(path, position, bytes(size))
    assert_true_around_holes(path, KEY_EVERY, numbers)


def test_a_part_that_ends_in_a_hole_does_not_shift_the_next(tmp_path):
    first = write(tmp_path / "1.mp4", range(50))
    overwrite(first, packet_places(first)[25][0], bytes(20))
    recording = Recording(first, (write(tmp_path / "2.mp4", range(50, 60), start=-50),))
    kept = [*range(25), *range(50, 60)]
    assert [(frame.index, frame.time_s) for frame in recording.every_frame()] == [(n, n / 25) for n in kept]
    timing = recording.timing()
    assert (timing.duration_s, timing.holes) == (2.4, [(1, 2)])
    assert timing.times_s == pytest.approx([n / 25 if n in kept else np.nan for n in range(60)], nan_ok=True)


@pytest.mark.parametrize(("name", "codec"), [("ts", "libx264"), ("mpg", "mpeg2video")])
@pytest.mark.parametrize("starts", [(0, -25), (5000, -25), (0, 200_000)])
def test_joined_streams_go_on_where_the_clock_starts_again(tmp_path, name, codec, starts):
    parts = [write(tmp_path / f"{at}.{name}", range(25 * at, 25 * at + 25), codec, starts[at]) for at in (0, 1)]
    path = tmp_path / f"joined.{name}"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    found = [(frame.index, frame.time_s, read_clock(frame.image)) for frame in read_frames(path)]
    assert found == [(number, number / 25, number / 25) for number in range(50)] and not scan(path).holes


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_stream_that_begins_between_key_frames_counts_from_the_first_one(tmp_path, codec):
    path = write(tmp_path / "a.ts", codec=codec, options={"pat_period": "0.1"})
    path.write_bytes(path.read_bytes()[packet_places(path)[10][0] :])
    frames = list(read_frames(path))
    assert [frame.index for frame in frames] == list(range(75)) and read_clock(frames[0].image) == 1
    assert scan(path).times_s == pytest.approx([frame.time_s for frame in frames]) and not scan(path).holes


def test_a_cut_file_is_refused_although_its_timecode_track_is_whole(tmp_path):
    path = write(tmp_path / "a.mp4", tags={"timecode": "10:00:00:00"}, options={"movflags": "faststart"})
    with av.open(str(path)) as container:
        assert len(container.streams.data) == 1
    assert len(list(read_frames(path))) == 100
    path.write_bytes(path.read_bytes()[: packet_places(path)[50][0]])
    for read in (scan, lambda path: list(read_frames(path))):
        with pytest.raises(UserError, match="cut short"):
            read(path)


@pytest.mark.parametrize(("name", "codec"), [("a.wmv", "wmv2"), ("a.mkv", "libx264"), ("a.mp4", "libx264")])
def test_a_whole_file_whose_clock_starts_late_is_read(tmp_path, name, codec):
    path = write(tmp_path / name, range(30), codec, start=250)
    assert [frame.time_s for frame in read_frames(path)] == pytest.approx(np.arange(30) / 25) and not scan(path).holes


@pytest.mark.parametrize("linear", [(x, 0, 0, y) for x in (1, -1) for y in (1, -1)] + [(0, 1, 1, 0), (0, -1, -1, 0)])
def test_the_display_matrix_is_applied(tmp_path, linear):
    path = write(tmp_path / "a.mp4", [0])
    a, b, c, d = (value << 16 for value in linear)
    overwrite(path, path.read_bytes().index(b"tkhd") + 44, struct.pack(">9i", a, b, 0, c, d, 0, 0, 0, 1 << 30))
    (frame,) = read_frames(path)
    red_from_centre = np.array([-80, 60]) @ np.reshape(linear, (2, 2))
    for image, scale in ((frame.image, 1), (frame.resized((frame.size[0] // 4, frame.size[1] // 4)), 4)):
        rows, columns = np.nonzero(image[..., 0] > 128)
        centre = (np.array([columns.mean(), rows.mean()]) + 0.5) * scale
        assert centre - np.array(frame.size) / 2 == pytest.approx(red_from_centre, abs=2)


@pytest.mark.parametrize(
    ("size", "tag", "kr", "kb"),
    [((1280, 720), 2, 0.2126, 0.0722), ((720, 576), 2, 0.299, 0.114), ((1280, 720), 6, 0.299, 0.114)],
)
def test_colours_follow_the_tag_or_else_the_size(tmp_path, size, tag, kr, kb):
    red, green, blue = 220, 40, 60
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    chroma = [128 + 112 / 255 * (value - luma) / (1 - k) for value, k in ((blue, kb), (red, kr))]
    planes = np.round([16 + 219 / 255 * luma, *chroma]).astype(np.uint8).reshape(3, 1, 1)
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, width=size[0], height=size[1], pix_fmt="yuv444p", colorspace=tag)
        picture = av.VideoFrame.from_ndarray(np.tile(planes, (1, *size[::-1])), format="yuv444p")
        container.mux([*stream.encode(picture), *stream.encode(None)])
    (frame,) = read_frames(tmp_path / "a.mp4")
    for image in (frame.image, frame.resized((64, 36))):
        assert image[9, 9].tolist() == pytest.approx([red, green, blue], abs=3)


@pytest.mark.parametrize(("name", "transfer"), [("PQ", 16), ("HLG", 18)])
def test_hdr_is_refused_by_name(tmp_path, name, transfer):
    path = write(tmp_path / "a.mp4", [0], pix_fmt="yuv420p10le", color_trc=transfer, color_primaries=9, colorspace=9)
    with pytest.raises(UserError, match=rf"HDR video \({name}\)[\s\S]*ffmpeg"):
        next(read_frames(path))


def test_dicom_gets_the_command_that_unwraps_it(tmp_path):
    (tmp_path / "a.dcm").write_bytes(bytes(128) + b"DICM" + write(tmp_path / "a.mp4", [0]).read_bytes())
    with pytest.raises(UserError, match=r"DICOM.*gdcmraw"):
        next(read_frames(tmp_path / "a.dcm"))


def test_links_to_files_without_a_suffix_are_read(tmp_path):
    write(tmp_path / "a.mp4", range(3)).rename(tmp_path / "blob1")
    Image.new("RGB", (8, 6)).save(tmp_path / "blob2", "PNG")
    (tmp_path / "a.mp4").symlink_to("blob1")
    (tmp_path / "a_1.png").symlink_to("blob2")
    assert len(list(read_frames(tmp_path / "a.mp4"))) == 3
    assert Recording(tmp_path, (), {1: tmp_path / "a_1.png"}, 25).size() == (8, 6)


@pytest.mark.parametrize("size", [(9000, 8), (20_000, 20_000)])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, size):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.bmp")
    overwrite(tmp_path / "a.bmp", 18, struct.pack("<2i", *size))
    with pytest.raises(UserError, match="limit is 8192"):
        Recording(tmp_path, (), {1: tmp_path / "a.bmp"}, 25).size()


@pytest.mark.parametrize("read", [read_json, load_yaml])
def test_deep_nesting_is_refused_by_name(tmp_path, read):
    (tmp_path / "a.json").write_text('{"a":\n' * 20_000)
    with pytest.raises(UserError, match=r"a\.json: is nested too deeply"):
        read(tmp_path / "a.json")


def test_resized_is_the_area_average_from_any_thread(tmp_path):
    frames = list(read_frames(write(tmp_path / "a.mp4", range(20))))
    tasks = [(frame, size, grey) for frame in frames for size in ((80, 60), (32, 48)) for grey in (False, True)] * 3
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda task: task[0].resized(*task[1:]), tasks))
    for (frame, size, grey), result in zip(tasks, results, strict=True):
        expected = cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA)
        expected = cv2.cvtColor(expected, cv2.COLOR_RGB2GRAY) if grey else expected
        assert np.abs(result - expected.astype(float)).mean() < 2
        assert (result == frame.resized(size, grey)).all()
