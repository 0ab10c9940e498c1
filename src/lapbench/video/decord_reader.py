"""decord as the decoder, for the files it reads correctly. On others it gives wrong frames with no error."""

import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
import numpy as np

from lapbench.core.errors import UserError
from lapbench.video.containers import cut_short, demux, is_format, open_video
from lapbench.video.frames import CLOCK_S, Frame, scan
from lapbench.video.pictures import Layout, is_untagged_hd


def _refuse(path: Path, what: str) -> UserError:
    return UserError(f"{path}: decord cannot be trusted with {what}; set frames.reader to pyav")


def _frame_times(path: Path) -> np.ndarray:
    """Times from the packets, with nothing decoded but the first picture."""
    with open_video(path) as (container, stream):
        if not is_format(container, "mp4", "matroska"):
            raise _refuse(path, f"the {container.format.name} container")
        if stream.codec_context.name not in ("h264", "hevc"):
            raise _refuse(path, f"the {stream.codec_context.name} codec")
        if (stream.sample_aspect_ratio or 1) != 1:
            raise _refuse(path, "pixels that are not square")
        stamps: list[float] = []
        first: list[av.VideoFrame] = []
        try:
            for packet in demux(container, stream):
                if packet.stream.index != stream.index:
                    continue
                first = first or stream.codec_context.decode(packet)
                if packet.is_discard:
                    raise _refuse(path, "a trimmed start")
                if packet.pts is not None:
                    stamps.append(float(packet.pts * (stream.time_base or 1)))
        except (av.FFmpegError, EOFError):
            raise cut_short(path, float(np.ptp(stamps or [0]))) from None
        if not first:
            raise UserError(f"{path}: holds no frames")
        layout = Layout.of(first[0], stream)
    if layout.transposed or layout.mirrored or layout.flipped or first[0].interlaced_frame:
        raise _refuse(path, "rotated, mirrored or interlaced video")
    if is_untagged_hd(first[0]):
        raise _refuse(path, "the colours of HD video that has no colour tags")
    if scan(path).holes:
        raise _refuse(path, "a damaged file")
    times = np.sort(stamps) - min(stamps)
    if len(times) > 1 and np.ptp(np.diff(times)) > 1.5 * CLOCK_S:
        raise _refuse(path, "a variable frame rate")
    return times


def decode(path: Path) -> Iterator[Frame]:
    """Every frame, as `frames.decode` gives them."""
    times = _frame_times(path)
    try:
        import decord
    except ImportError:
        raise UserError("decord has no build for this platform; set frames.reader to pyav") from None
    reader = decord.VideoReader(str(path.absolute()))
    lock = threading.Lock()  # The reader has one position in the file.

    def load(index: int) -> np.ndarray:
        with lock:
            return reader[index].asnumpy()

    for index, time_s in enumerate(times):
        yield Frame(round(float(time_s), 6), index, partial(load, index))
