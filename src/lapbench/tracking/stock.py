"""The one place that imports boxmot."""

import inspect
import logging
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from lapbench.core.errors import UserError, suggest
from lapbench.core.opencv import cv2
from lapbench.core.params import RunParams
from lapbench.tracking.online import link_online
from lapbench.tracking.protocol import (
    BOXMOT,
    UNLINKED,
    BotSortParams,
    BoxmotParams,
    ByteTrackParams,
    Detections,
    Method,
)

# boxmot scales a track buffer by frame_rate/30, so at 30 it is a plain count of frames.
UNSCALED = 30
# Its embeddings are for people, and come from a file-sharing site; its filter on shapes is for pedestrians.
FOR_SURGERY = {"use_embeddings": False, "aspect_ratio_thresh": 1e9, "frame_rate": UNSCALED}
EMBEDDING_WEIGHTS, EMBEDDING_SIDE = "hf:timm/resnet18.a1_in1k/model.safetensors", 320


class StockTracker:
    def __init__(self, tracker: Any) -> None:
        self._tracker = tracker
        self._image: np.ndarray | None = None

    def update(self, found: Detections, image: np.ndarray | None) -> np.ndarray:
        if image is not None:  # Frames that nobody looked at repeat the last picture.
            self._image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        rows = np.column_stack([found.boxes, found.scores, found.tools]).astype(np.float32)
        tracks = np.asarray(self._tracker.update(rows, self._image)).reshape(-1, 8)
        tracks = tracks[(tracks[:, 7] >= 0) & (tracks[:, 7] < len(rows))]  # Some trackers add boxes of their own.
        identities = np.full(len(rows), UNLINKED)
        identities[tracks[:, 7].astype(int)] = tracks[:, 4]
        return identities


def _embedder(run: RunParams) -> SimpleNamespace:
    """UniTrack's features, averaged over the box, for a tracker that cannot do without embeddings."""
    from lapbench.nets.hardware import set_up
    from lapbench.tracking.appearance import Appearance

    appearance = Appearance(EMBEDDING_WEIGHTS, EMBEDDING_SIDE, set_up(run))
    return SimpleNamespace(
        get_features=lambda boxes, bgr: appearance(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), boxes).mean(1).numpy()
    )


def stock_method(name: str, params: ByteTrackParams | BoxmotParams, run: RunParams) -> Method:
    import boxmot.utils
    from boxmot.trackers.base import BaseTracker

    logging.getLogger(boxmot.utils.logger.name).setLevel(logging.ERROR)
    options: dict[str, Any]
    if isinstance(params, BoxmotParams):
        kind, options = getattr(boxmot, BOXMOT[name]), params.options
    elif isinstance(params, BotSortParams):
        thresholds = dict.fromkeys(("track_high_thresh", "new_track_thresh"), params.high_score)
        kind, options = boxmot.BotSort, thresholds | {"track_low_thresh": params.low_score, "cmc_method": params.camera}
    else:
        kind, options = boxmot.ByteTrack, {"track_thresh": params.high_score, "min_conf": params.low_score}
    own = inspect.signature(kind).parameters
    if isinstance(params, ByteTrackParams):
        options = options | {"match_thresh": params.match_limit}
    for key in set(options) - (known := {*own, *inspect.signature(BaseTracker).parameters}):
        raise UserError(f"params.yaml: tracker.{name}.options: unknown key {key} ({suggest(key, sorted(known))})")
    options = {key: value for key, value in FOR_SURGERY.items() if key in own} | options
    if "reid_model" in own and options.get("use_embeddings", True):
        options["reid_model"] = _embedder(run)

    def start(buffer_frames: int, has_pixels: bool) -> StockTracker:
        names = [key for key in ("track_buffer", "marginal_timeout", "central_timeout") if key in own] or ["max_age"]
        camera = {"use_cmc": has_pixels} if "use_cmc" in own else {}
        # Tools are tracked apart, so that a track never changes class.
        return StockTracker(kind(**dict.fromkeys(names, buffer_frames) | camera | options, per_class=True))

    link_case = partial(link_online, start, params.buffer_s)
    if isinstance(params, ByteTrackParams):
        return Method(name, "optional" if getattr(params, "camera", None) else "unused", link_case)
    return Method(
        name,
        "required" if start(1, False)._tracker.requirements.frame or "reid_model" in options else "unused",
        link_case,
    )
