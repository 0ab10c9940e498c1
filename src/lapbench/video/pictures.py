"""From a decoded picture to an array: upright, with square pixels and the right colours."""

import threading
from dataclasses import dataclass
from functools import lru_cache

import av
import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

UNSPECIFIED_COLORSPACE = 2  # In ITU-T H.273.


def is_untagged_hd(picture: av.VideoFrame) -> bool:
    """Recorders and players take such a picture for BT.709, where FFmpeg would take it for BT.601."""
    is_hd = max(picture.width, picture.height) >= 1280 or min(picture.width, picture.height) > 576
    return is_hd and picture.colorspace == UNSPECIFIED_COLORSPACE and not picture.format.is_rgb


@dataclass(frozen=True)
class Layout:
    """How a video's stored pictures are to be shown."""

    size: tuple[int, int]
    """(width, height) as shown."""
    transposed: bool
    mirrored: bool
    """Left to right, after transposing."""
    flipped: bool
    """Top to bottom, after transposing."""

    @classmethod
    def of(cls, picture: av.VideoFrame, stream: av.VideoStream) -> "Layout":
        """From a video's first picture."""
        size = (round(picture.width * (stream.sample_aspect_ratio or 1)), picture.height)
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(size, transposed=False, mirrored=False, flipped=False)
        # The stored point (x, y) is shown at (x, y) @ linear.
        linear = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]
        transposed = bool(abs(linear[0, 1]) > abs(linear[0, 0]))
        x_scale, y_scale = np.diag(linear[::-1] if transposed else linear)
        return cls(size[::-1] if transposed else size, transposed, bool(x_scale < 0), bool(y_scale < 0))


class _Scalers(threading.local):
    """A scaler serves one thread, and is slow to set up for another size."""

    def __init__(self) -> None:
        self.get = lru_cache(16)(lambda *_: VideoReformatter())


_scalers = _Scalers()


class Picture:
    """One decoded picture, which any thread may convert. Calling it gives the full-size RGB array."""

    def __init__(self, picture: av.VideoFrame, layout: Layout) -> None:
        self.layout = layout
        self._picture = picture
        self._lock = threading.Lock()  # PyAV rewrites a picture's colour tags while it converts it.
        self._colorspace = Colorspace.ITU709 if is_untagged_hd(picture) else None

    def __call__(self) -> np.ndarray:
        return self.convert(self.layout.size, "rgb24", Interpolation.BILINEAR)

    def convert(self, size: tuple[int, int], pixels: str, interpolation: Interpolation) -> np.ndarray:
        """A uint8 array of `size`, which is (width, height) as shown, in the FFmpeg pixel format `pixels`."""
        width, height = size[::-1] if self.layout.transposed else size
        with self._lock:
            converted = _scalers.get(size, pixels, interpolation).reformat(
                self._picture, width, height, pixels, self._colorspace, interpolation=interpolation, threads=1
            )
            image = converted.to_ndarray()
        if self.layout.transposed:
            image = image.swapaxes(0, 1)
        return np.ascontiguousarray(image[:: -1 if self.layout.flipped else 1, :: -1 if self.layout.mirrored else 1])
