"""Opens a video file and reads its packets, with nothing decoded."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import Container, InputContainer

from lapbench.core.errors import UserError

SYNTHETIC_TAG = "synthetic: made by the lapbench phantom"
MAX_SIDE = 8192
MAX_HOURS = 24
# A whole file may end this far short of the duration in its header.
SLACK_S = 0.5
# In an MPEG stream, a clock that leaps further than this has been set anew.
MAX_LEAP_S = 3600
# The transfer characteristics of high dynamic range, by their numbers in ITU-T H.273.
HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
TONE_MAP = "zscale=t=linear,format=gbrpf32le,zscale=p=bt709,tonemap=mobius,zscale=t=bt709:m=bt709:r=tv,format=yuv420p"


def check_size(path: Path, width: int, height: int) -> None:
    """Refuses a picture that is too large to work on."""
    if max(width, height) > MAX_SIDE:
        raise UserError(f"{path}: is {width}×{height} pixels, and the limit is {MAX_SIDE} on a side")


def check_length(path: Path, length_s: float) -> None:
    """Refuses a video that is too long to work on."""
    if length_s > MAX_HOURS * 3600:
        raise UserError(f"{path}: lasts {length_s / 3600:.0f} hours, and the limit is {MAX_HOURS}")


def is_format(container: Container, *names: str) -> bool:
    """Whether FFmpeg calls the container by one of these names. MOV is `mp4`, and WebM is `matroska`."""
    return not set(names).isdisjoint(container.format.name.split(","))


def is_mpeg_stream(container: Container) -> bool:
    """Transport and program streams have no header or index: they can be cut and joined anywhere."""
    return is_format(container, "mpegts", "mpeg")


def frame_step_s(stream: av.VideoStream) -> float:
    """The usual time from one frame to the next, by the header."""
    return 1 / float(stream.guessed_rate or 25)


def _refuse_dicom(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(132)[128:] == b"DICM":
            raise UserError(
                f"{path}: is a DICOM file, which lapbench does not read. Unwrap its video without loss with GDCM's "
                "`gdcmraw -i IN.dcm -o OUT.mp4` (OUT.mpg if it is MPEG-2), and give that"
            )


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The file and its main video stream. Refuses by name what cannot be read correctly."""
    if not path.is_file():
        raise UserError(f"{path}: no such video file")
    _refuse_dicom(path)
    try:
        # A playlist can pose as a video; the whitelist keeps it from reaching the network.
        container = av.open(str(path.absolute()), options={"protocol_whitelist": "file"}, metadata_errors="replace")
    except av.FFmpegError as error:
        raise UserError(f"{path}: cannot be read as a video ({error.strerror})") from None
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise UserError(f"{path}: holds no video that can be decoded")
        check_size(path, stream.width, stream.height)
        if not is_mpeg_stream(container):  # A joined stream's duration is a wrong guess.
            check_length(path, (container.duration or 0) / av.time_base)
        transfer = HDR_TRANSFERS.get(stream.codec_context.color_trc)
        if transfer:
            raise UserError(
                f"{path}: is HDR video ({transfer}), and the models know only standard colours. Tone-map it with\n"
                f"  ffmpeg -i IN -vf {TONE_MAP} -crf 16 OUT.mp4"
            )
        yield container, stream


def is_synthetic(path: Path) -> bool:
    """Whether the phantom made this video. Anything without its tag counts as real."""
    with open_video(path) as (container, _):
        return SYNTHETIC_TAG in container.metadata.values()


def cut_short(path: Path, reached_s: float) -> UserError:
    """The error for a file that ends before its header says it does."""
    return UserError(f"{path}: is damaged or cut short; it can be read only as far as {reached_s:.1f} s")


def _on_one_clock(packets: Iterable[av.Packet], stream: av.VideoStream) -> Iterator[av.Packet]:
    """Where recordings were joined and the clock starts again, the video goes on one frame after its last."""
    tick_s = float(stream.time_base or 1)
    step = round(frame_step_s(stream) / tick_s)
    offset = 0
    last_dts: int | None = None
    latest_pts = 0
    for packet in packets:
        if packet.stream.index == stream.index and packet.pts is not None:
            if packet.dts is not None:
                if last_dts is not None and not -2 * step <= packet.dts - last_dts <= MAX_LEAP_S / tick_s:
                    offset = latest_pts + step - packet.pts
                last_dts = packet.dts
                if abs(packet.pts - packet.dts) > MAX_LEAP_S / tick_s:  # FFmpeg guessed it from the next recording.
                    packet.pts = latest_pts + step - offset
                packet.dts += offset
            packet.pts += offset
            latest_pts = max(latest_pts, packet.pts)
        yield packet


def _promised_end_s(container: InputContainer, stream: av.VideoStream) -> float:
    tick_s = float(stream.time_base or 0)
    duration_s = (container.duration or 0) / av.time_base
    if is_format(container, "avi"):  # FFmpeg shrinks a cut AVI's duration to fit the file.
        return stream.frames * tick_s
    if is_format(container, "mp4") and stream.duration:
        return ((stream.start_time or 0) + stream.duration) * tick_s
    if is_format(container, "asf") and stream.duration:  # Here and in Matroska, the duration is an end time.
        return stream.duration * tick_s
    if is_format(container, "matroska"):
        return duration_s
    return (container.start_time or 0) / av.time_base + duration_s


def demux(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The packets of all streams. Raises EOFError if the file ends before its header says it does."""
    if is_mpeg_stream(container):
        yield from _on_one_clock(container.demux(), stream)
        return
    promised_s = _promised_end_s(container, stream)
    # MP4 states the video's own length. Its timecode track is one packet that spans the whole recording.
    video_only = is_format(container, "mp4") and bool(stream.duration)
    end_s = None
    for packet in container.demux():
        stamp = packet.pts if packet.pts is not None else packet.dts
        if stamp is not None and packet.time_base and (packet.stream.index == stream.index or not video_only):
            end_s = max(end_s or 0.0, float((stamp + (packet.duration or 0)) * packet.time_base))
        yield packet
    step_s = 1 / float(stream.average_rate or 25)
    if end_s is not None and end_s < promised_s - max(SLACK_S, 1.5 * step_s):
        raise EOFError
