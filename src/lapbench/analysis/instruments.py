"""One decode of a recording for its detections, its shafts' directions and its camera's motion."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lapbench.detection.detector import Detector
from lapbench.detection.settings import DetectParams
from lapbench.motion.scene import Observer
from lapbench.scene.glances import BRIDGE_S, FOLLOW_S, Glance, glances
from lapbench.tracking.direction import Directions
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording

# A box less sure than this hides no tissue, and is not searched for a shaft's width.
LIKELY = 0.2


def sweep(
    case: str, recording: Recording, detector: Detector, params: DetectParams
) -> tuple[pd.DataFrame, Directions, Observer]:
    directions, observer, waiting = Directions(), Observer(), deque[Glance]()

    def samples() -> Iterator[Frame]:
        between = FOLLOW_S < 1 / params.fps <= BRIDGE_S
        for frame, sampled, glance in glances(recording.marked_frames(params.fps, between=between)):
            waiting.extend([glance] if glance else [])
            if sampled:
                yield frame

    def watch(index: int, rows: np.ndarray) -> None:
        while waiting and waiting[0].index <= index:
            directions.see(glance := waiting.popleft(), rows[:, :4])
            observer.see(glance, rows[rows[:, 4] >= LIKELY, :4])

    return detector.detect(case, samples(), **params.model_dump(exclude={"fps"}), watch=watch), directions, observer
