"""Adapts boxmot's trackers to laparoscopy: tools are tracked apart, and buffers are set in seconds."""

import inspect
import logging
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError, suggest
from lapbench.core.opencv import cv2
from lapbench.core.params import RunParams
from lapbench.tracking.online import Detections, link_online
from lapbench.tracking.protocol import UNLINKED
from lapbench.video.recordings import Recording

# boxmot scales a track buffer by frame_rate/30, so at 30 it is a plain count of frames.
UNSCALED = 30
# Its embeddings are for people, and come from a file-sharing site; its filter on shapes is for pedestrians.
FOR_SURGERY = {"use_embeddings": False, "aspect_ratio_thresh": 1e9, "frame_rate": UNSCALED}
# What its trackers call the number of frames for which a lost track is kept. The others call it max_age.
BUFFER_NAMES = ("track_buffer", "marginal_timeout", "central_timeout")
EMBEDDING_WEIGHTS = "hf:timm/resnet18.a1_in1k/model.safetensors"
EMBEDDING_SIDE_PX = 320
# The columns of boxmot's output that hold a track's identity and the row of its detection.
IDENTITY_COLUMN = 4
DETECTION_COLUMN = 7


class _FrameByFrame:
    """One of boxmot's trackers as an `OnlineTracker`."""

    def __init__(self, tracker: Any) -> None:
        self._tracker = tracker
        self._image: np.ndarray | None = None

    def update(self, found: Detections, image: np.ndarray | None) -> np.ndarray:
        if image is not None:  # Frames that nobody looked at repeat the last picture.
            self._image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        rows = np.column_stack([found.boxes, found.scores, found.tools]).astype(np.float32)
        tracks = np.asarray(self._tracker.update(rows, self._image)).reshape(-1, 8)
        detection = tracks[:, DETECTION_COLUMN].astype(int)
        is_given = (detection >= 0) & (detection < len(rows))  # Some trackers add boxes of their own.
        identities = np.full(len(rows), UNLINKED)
        identities[detection[is_given]] = tracks[is_given, IDENTITY_COLUMN]
        return identities


def _embedder(run: RunParams) -> SimpleNamespace:
    """UniTrack's features, averaged over the box, for a tracker that cannot do without embeddings."""
    from lapbench.nets.hardware import set_up
    from lapbench.tracking.appearance import Appearance

    appearance = Appearance(EMBEDDING_WEIGHTS, EMBEDDING_SIDE_PX, set_up(run))

    def get_features(boxes: np.ndarray, bgr: np.ndarray) -> np.ndarray:
        return appearance(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), boxes).mean(1).numpy()

    return SimpleNamespace(get_features=get_features)


class StockTrackers:
    """Starts a fresh instance of one of boxmot's classes for each sequence."""

    def __init__(self, name: str, class_name: str, options: Mapping[str, Any], buffer_s: float, run: RunParams) -> None:
        import boxmot.utils
        from boxmot.trackers.base import BaseTracker

        logging.getLogger(boxmot.utils.logger.name).setLevel(logging.ERROR)
        self._class = getattr(boxmot, class_name)
        self._buffer_s = buffer_s
        self._arguments = set(inspect.signature(self._class).parameters)
        known = sorted(self._arguments | set(inspect.signature(BaseTracker).parameters))
        for key in options:
            if key not in known:
                raise UserError(f"params.yaml: tracker.{name}.options: unknown key {key} ({suggest(key, known)})")
        self._options = {key: value for key, value in FOR_SURGERY.items() if key in self._arguments} | dict(options)
        if "reid_model" in self._arguments and self._options.get("use_embeddings", True):
            self._options["reid_model"] = _embedder(run)

    def _start(self, buffer_frames: int, has_pixels: bool) -> Any:
        buffer_names = [name for name in BUFFER_NAMES if name in self._arguments] or ["max_age"]
        options: dict[str, Any] = dict.fromkeys(buffer_names, buffer_frames)
        if "use_cmc" in self._arguments:
            options["use_cmc"] = has_pixels
        # Tools are tracked apart, so that a track never changes class.
        return self._class(**options | self._options, per_class=True)

    def needs_pixels(self) -> bool:
        """Whether the class, with these options, cannot work from boxes alone."""
        return "reid_model" in self._options or self._start(1, False).requirements.frame

    def link_case(self, table: pd.DataFrame, recording: Recording | None) -> pd.DataFrame:
        """See `Tracker.link_case`."""

        def start(buffer_frames: int) -> _FrameByFrame:
            return _FrameByFrame(self._start(buffer_frames, recording is not None))

        return link_online(start, self._buffer_s, table, recording)
