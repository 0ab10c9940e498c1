"""The opening of an operation as one array of small frames."""

from dataclasses import replace
from itertools import islice

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.difficulty.settings import FramesParams
from lapbench.video.frames import nearest
from lapbench.video.recordings import Recording


def read_clip(recording: Recording, params: FramesParams) -> np.ndarray:
    """(windows × frames per window, size, size, 3) uint8 RGB, for the whole windows that the recording has.

    Windows count from where the operation begins. In an excluded interval, the nearest frame outside it stands in.
    """
    clip = np.empty((params.w_max * params.per_window, params.size, params.size, 3), np.uint8)
    count = 0
    whole = not (recording.start_s or recording.excluded_s)
    frames = filter(recording.counts, recording.every_frame(params.reader, params.fps if whole else None))
    shifted = (replace(frame, time_s=frame.time_s - recording.start_s) for frame in frames)
    for sample, frame in enumerate(islice(nearest(shifted, params.fps), len(clip))):
        if frame.time_s < (sample // params.per_window + 1) * params.window_s:
            clip[sample] = cv2.resize(frame.image, (params.size, params.size), interpolation=cv2.INTER_AREA)
        else:  # Across a hole in the footage, the nearest frame can lie in a later window.
            clip[sample] = clip[sample - 1] if sample else 0
        count += 1
    return clip[: count - count % params.per_window]
