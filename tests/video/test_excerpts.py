"""Seeking gives the frames that decoding from the start gives."""

import av
import numpy as np
import pytest

from lapbench.core.opencv import cv2
from lapbench.video.excerpts import Excerpts
from lapbench.video.recordings import Recording
from tests.builders import write_video

STEADY_S = np.arange(330) / 25  # x264 writes a key frame every 250.
UNEVEN_S = np.cumsum(np.resize([1, 1, 3, 2], 330)) / 25
NUMBERS = [0, 1, 100, 248, 249, 250, 251, 300, 329]


def film(path, times_s, **options):
    """A texture that slides by a pixel a frame, so that x264 stores pictures out of order and sees no new scene."""
    texture = cv2.resize(np.random.default_rng(0).integers(256, size=(8, 60, 3), dtype="u1"), (480, 64))
    return write_video(path, times_s, [texture[:, start : start + 96] for start in range(len(times_s))], **options)


def assert_same(found, wanted):
    assert [frame.index for frame in found] == [frame.index for frame in wanted]
    assert [frame.time_s for frame in found] == pytest.approx([frame.time_s for frame in wanted], abs=1e-3)
    assert all(np.array_equal(one.image, other.image) for one, other in zip(found, wanted, strict=True))


@pytest.mark.parametrize(
    ("names", "times_s", "options"),
    [
        (["a.mp4"], STEADY_S, {"rotation": 90}),
        (["a.mp4"], UNEVEN_S, {}),
        (["a.mkv"], STEADY_S + 7, {}),
        (["a.ts"], STEADY_S, {}),
        (["a.mpg"], STEADY_S, {"codec": "mpeg2video"}),
        (["a.avi"], STEADY_S, {"codec": "mpeg4"}),
        (["a_part1.mp4", "a_part2.mp4"], STEADY_S[:250], {}),
    ],
)
def test_a_sound_video_is_never_decoded_from_its_start(tmp_path, monkeypatch, names, times_s, options):
    first, *later = (film(tmp_path / name, times_s, **options) for name in names)
    recording = Recording(first, tuple(later))
    wanted = list(recording.frames_at(NUMBERS))
    monkeypatch.delattr(Recording, "every_frame")
    assert_same(list(Excerpts(recording).at(NUMBERS)), wanted)


def test_a_video_that_is_stamped_in_decoding_order_still_gives_the_right_frames(tmp_path):
    with av.open(film(tmp_path / "a.mp4", STEADY_S[:30])) as source, av.open(tmp_path / "a.mkv", "w") as converted:
        stream = converted.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        stamps = sorted(packet.pts for packet in packets)
        assert stamps != [packet.pts for packet in packets]
        for packet, stamp in zip(packets, stamps, strict=True):
            packet.stream = stream
            packet.pts = packet.dts = stamp
            converted.mux(packet)
    for path in (tmp_path / "a.mkv", film(tmp_path / "a.avi", STEADY_S[:30])):
        excerpts = Excerpts(Recording(path))
        assert_same([next(excerpts.at([number])) for number in range(30)], list(Recording(path).every_frame()))


def test_a_damaged_video_gives_the_frames_that_it_has(tmp_path):
    path = film(tmp_path / "a.ts", STEADY_S)
    content = path.read_bytes()
    cut = len(content) // 188 // 2 * 188
    path.write_bytes(content[:cut] + content[cut + 80 * 188 :])
    excerpts = Excerpts(Recording(path))
    lost = np.setdiff1d(np.arange(330), excerpts.times_s.index)
    assert len(lost) and list(excerpts.around(lost[0], 1)) == []
    assert_same(list(excerpts.around(300, 0.2)), list(Recording(path).frames_at(range(295, 306))))
