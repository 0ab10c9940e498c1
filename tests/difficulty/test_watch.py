"""`watch` on growing files and on streams from a server on loopback."""

import json
import shutil
import socket
import threading
import time
from contextlib import contextmanager, suppress

import av
import numpy as np
import pandas as pd
import pytest

import lapbench
from lapbench.video.live import LiveVideo
from tests.builders import write_video
from tests.difficulty.studies import FPS, tissue

COLUMNS = ["window", "time_s", "p_1", "p_2", "p_3"]
LIVE_FORMATS = {
    "ts": {},
    "mkv": {"live": "1", "cluster_time_limit": "200"},
    "mp4": {"movflags": "frag_every_frame+empty_moov+delay_moov"},
}


def recording(path, seconds=14, first_s=0):
    """Two seconds of drapes, then tissue."""
    images = tissue(seconds * FPS, 7)
    images[: 2 * FPS] = images[: 2 * FPS, ..., ::-1]
    times_s = first_s + np.arange(len(images)) / FPS
    return write_video(path, times_s, images, rate=FPS, options=LIVE_FORMATS[path.suffix[1:]])


def analysed(study, video, out):
    lapbench.analyze(video, out, study=study)
    return pd.read_csv(out / video.stem / "grades.csv", float_precision="round_trip")[COLUMNS]


def byte_at(video, time_s):
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        packets = (each for each in container.demux(stream) if each.pts is not None and each.pos)
        return next(each.pos for each in packets if (each.pts - (stream.start_time or 0)) * stream.time_base >= time_s)


@contextmanager
def serving(*connections):
    """Sends each of the byte strings to one connection, and then hangs up."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with suppress(OSError):
                for data in connections:
                    with server.accept()[0] as client:
                        client.sendall(data)
                server.close()

        threading.Thread(target=serve, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.parametrize(("suffix", "method"), [("ts", "evidence"), ("mkv", "matched"), ("mp4", "gaussian_process")])
def test_a_growing_file_is_answered_before_it_ends_and_as_analyze_answers(filmed_study, tmp_path, suffix, method):
    filmed_study = shutil.copytree(filmed_study, tmp_path / "study", ignore=shutil.ignore_patterns(".git"))
    result = filmed_study / "results/difficulty/length.json"
    result.write_text(json.dumps(json.loads(result.read_text()) | {"best": method}))
    whole = recording(tmp_path / f"whole.{suffix}")
    data = whole.read_bytes()
    stall = byte_at(whole, 7) + 11
    growing = tmp_path / f"growing.{suffix}"
    growing.write_bytes(data[:stall])
    watch = lapbench.watch(growing, study=filmed_study, page=tmp_path / "now.html", patience_s=60)
    began = time.monotonic()
    lines = [next(watch)]
    assert time.monotonic() - began < 60 and lines[0]["time_s"] == 5
    assert 'http-equiv="refresh"' in (tmp_path / "now.html").read_text()
    with growing.open("ab", buffering=0) as file:
        threading.Timer(0.5, file.write, [data[stall:]]).start()
        lines += watch
    assert pd.DataFrame(lines)[COLUMNS].equals(analysed(filmed_study, whole, tmp_path / "out"))
    page = (tmp_path / "now.html").read_text()
    assert "No longer watching" in page and "0:11" in page and "refresh" not in page


def test_a_stream_that_breaks_and_replays_gives_the_same_answers(filmed_study, tmp_path, cli):
    whole = recording(tmp_path / "whole.ts")
    with serving(whole.read_bytes()[: byte_at(whole, 6)], whole.read_bytes()) as address:
        status, out, errors = cli("watch", address, "--study", filmed_study)
    assert not status and "trying again" in errors
    lines = pd.DataFrame(map(json.loads, out.splitlines()))
    assert lines[COLUMNS].equals(analysed(filmed_study, whole, tmp_path / "out"))


def test_after_a_reconnection_a_kept_clock_leaves_a_gap_and_a_new_one_goes_on(tmp_path):
    first = recording(tmp_path / "a.ts", 3, first_s=100).read_bytes()
    for first_s, resumes_s in ((105, (5, 5)), (0, (3, 30))):
        with serving(first, recording(tmp_path / "b.ts", 3, first_s).read_bytes()) as address:
            frames = LiveVideo(address, 30).frames()
            times_s = [next(frames).time_s for _ in range(6 * FPS)]
        assert np.diff(times_s).min() > 0 and resumes_s[0] <= times_s[3 * FPS] <= resumes_s[1]


def test_what_cannot_be_watched_is_refused(filmed_study, tmp_path):
    plain = write_video(tmp_path / "plain.mp4", np.arange(50) / FPS, tissue(50, 1), rate=FPS)
    (tmp_path / "unfinished.mp4").write_bytes(plain.read_bytes()[:-900])
    for source, message in (("unfinished.mp4", "fragmented MP4"), ("absent.ts", "No such file")):
        with pytest.raises(lapbench.UserError, match=message):
            list(lapbench.watch(tmp_path / source, study=filmed_study, patience_s=0.3))
    with pytest.raises(lapbench.UserError, match="cannot be watched"):
        lapbench.watch("ftp://127.0.0.1/a.ts", study=filmed_study)
    with pytest.raises(lapbench.UserError, match="is also an input"):
        lapbench.watch(plain, study=filmed_study, page=plain)
