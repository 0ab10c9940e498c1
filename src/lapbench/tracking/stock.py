"""The one place that imports boxmot: BoT-SORT and ByteTrack."""

import logging
from typing import Any

import numpy as np

from lapbench.core.opencv import cv2
from lapbench.tracking.protocol import UNLINKED, BotSortParams, ByteTrackParams, Detections

# boxmot scales its buffer by frame_rate/30, so at 30 the buffer is a plain count of frames.
UNSCALED = 30


class StockTracker:
    """Tools are tracked apart, so that a track never changes class."""

    def __init__(self, params: ByteTrackParams, buffer_frames: int, has_pixels: bool) -> None:
        import boxmot.utils

        logging.getLogger(boxmot.utils.logger.name).setLevel(logging.ERROR)
        shared = {"track_buffer": buffer_frames, "frame_rate": UNSCALED, "match_thresh": params.match_limit}
        self._image: np.ndarray | None = None
        self._tracker: Any
        if isinstance(params, BotSortParams):
            self._tracker = boxmot.BotSort(
                track_high_thresh=params.high_score,
                track_low_thresh=params.low_score,
                new_track_thresh=params.new_score,
                use_cmc=has_pixels,
                cmc_method=params.camera,
                use_embeddings=False,  # Its embeddings are for people, and come from a file-sharing site.
                per_class=True,
                **shared,
            )
        else:
            self._tracker = boxmot.ByteTrack(
                track_thresh=params.high_score, min_conf=params.low_score, per_class=True, **shared
            )

    def update(self, found: Detections, image: np.ndarray | None) -> np.ndarray:
        if image is not None:  # Frames that nobody looked at repeat the last picture.
            self._image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        rows = np.column_stack([found.boxes, found.scores, found.tools]).astype(np.float32)
        tracks = np.asarray(self._tracker.update(rows, self._image)).reshape(-1, 8)
        identities = np.full(len(rows), UNLINKED)
        identities[tracks[:, 7].astype(int)] = tracks[:, 4]
        return identities
