"""Which way each box's shaft runs, and so which port it may have come through."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from lapbench.tracking.geometry import centres, elongation
from lapbench.tracking.grey_bar import ANGLES, read_direction_weights
from lapbench.tracking.port_settings import PortParams
from lapbench.video.recordings import Recording

# Where a port may lie in the picture's plane: in each direction, near or far, in half diagonals from the centre.
PORT_ANGLES = np.tile(ANGLES, 2)
PORTS = np.repeat([1.2, 3.0], len(ANGLES))[:, None] * np.stack([np.cos(PORT_ANGLES), np.sin(PORT_ANGLES)], axis=1)
# With only a box to go by: how much a shaft favours the nearer side of the view, and the longer side of its box.
_OUTWARDS = 3.0
_LENGTHWISE = 1.5
# Boxes worked on together, so that a long operation needs little more memory than a short one.
_BATCH = 2000
# Ports are searched for on this many frames, spread over the operation.
_SEARCH_FRAMES = 1500


@dataclass(frozen=True)
class PortEvidence:
    """What each of some boxes says of its port."""

    log_likelihoods: np.ndarray
    """(boxes, PORTS): how much better each port explains the box than chance does."""
    shaft_seen: np.ndarray
    """(boxes,): whether that rests on a mask or a picture, and not on the box's place and shape alone."""

    def __getitem__(self, rows: np.ndarray) -> "PortEvidence":
        return PortEvidence(self.log_likelihoods[rows], self.shaft_seen[rows])

    def best_port(self) -> int:
        """The index in `PORTS` that best explains these boxes, if they are of one instrument."""
        rows = self.shaft_seen if self.shaft_seen.any() else slice(None)
        return int(self.log_likelihoods[rows].sum(0, dtype=float).argmax())


def shaft_angles(boxes: pd.DataFrame) -> np.ndarray:
    """`shaft_deg` in radians; NaN where it is unknown."""
    if "shaft_deg" not in boxes:
        return np.full(len(boxes), np.nan)
    return np.radians(boxes["shaft_deg"].to_numpy(float, na_value=np.nan))


def angles_to(ports: np.ndarray, boxes: pd.DataFrame) -> np.ndarray:
    """(boxes, ports): the direction from each box's centre to each of (ports, 2) points, in radians."""
    offsets = ports[None] - centres(boxes)[:, None]
    return np.arctan2(offsets[..., 1], offsets[..., 0])


def _nearest_angle(radians: np.ndarray) -> np.ndarray:
    return np.round(radians / ANGLES[1]).astype(int) % len(ANGLES)


def _log_likelihoods(boxes: pd.DataFrame, picture_weights: np.ndarray, params: PortParams) -> np.ndarray:
    outwards = centres(boxes) @ np.stack([np.cos(ANGLES), np.sin(ANGLES)])
    lengthwise = np.outer(elongation(boxes), np.cos(2 * ANGLES))
    weights = picture_weights * np.exp(_OUTWARDS * outwards + _LENGTHWISE * lengthwise)

    angles = shaft_angles(boxes)
    measured = np.isfinite(angles)
    weights[measured] = np.eye(len(ANGLES))[_nearest_angle(angles[measured])]

    blur = np.radians(params.shaft_error_deg) / ANGLES[1]
    density = gaussian_filter1d(weights / weights.mean(1, keepdims=True), blur, axis=1, mode="wrap")
    by_angle = np.log(params.shaft_wrong_share + (1 - params.shaft_wrong_share) * density)
    return np.take_along_axis(by_angle, _nearest_angle(angles_to(PORTS, boxes)), axis=1).astype(np.float16)


def port_evidence(boxes: pd.DataFrame, recording: Recording | None, params: PortParams) -> PortEvidence:
    """From `shaft_deg` if the case has any, else from the footage if there is any, else from the boxes alone."""
    shaft_seen = np.isfinite(shaft_angles(boxes))
    weights = np.ones((len(boxes), 1), np.float32)
    if recording is not None and not shaft_seen.any():
        weights = read_direction_weights(boxes, recording)
        shaft_seen = weights.max(1) > 1
    batches = [slice(start, start + _BATCH) for start in range(0, len(boxes), _BATCH)]
    log_likelihoods = [_log_likelihoods(boxes.iloc[batch], weights[batch], params) for batch in batches]
    return PortEvidence(np.concatenate(log_likelihoods), shaft_seen)


def find_ports(evidence: PortEvidence, frames: pd.Series, count: int) -> tuple[np.ndarray, float]:
    """The `count` indices in `PORTS` that best explain the boxes, and the mean log likelihood of a frame.

    No frame may hold more than `count` boxes. Each box of a frame has a port to itself, in any order.
    """
    every = 1 + frames.nunique() // _SEARCH_FRAMES
    used = pd.factorize(frames)[0] % every == 0
    frames = frames[used]
    likelihoods = np.ones((frames.nunique(), count, len(PORTS)), np.float32)
    likelihoods[pd.factorize(frames)[0], frames.groupby(frames).cumcount()] = np.exp(evidence.log_likelihoods[used])
    orders = list(permutations(range(count)))

    def improved(ports: np.ndarray, slot: int) -> tuple[np.ndarray, float]:
        """With the best choice for one port, given the others."""
        trials = np.tile(ports, (len(PORTS), 1))
        trials[:, slot] = range(len(PORTS))
        chances = [likelihoods[:, range(count), trials[:, order]].prod(-1) for order in orders]
        fits = np.log(np.mean(chances, axis=0)).mean(0)
        return trials[fits.argmax()], float(fits.max())

    ranking = np.argsort(-np.log(likelihoods[:, 0]).sum(0))
    found = []
    for start in ranking[[0, len(PORTS) // 4, len(PORTS) // 2]]:
        ports = np.full(count, start)
        for slot in list(reversed(range(count))) * 3:
            ports, fit = improved(ports, slot)
        found.append((ports, fit))
    return max(found, key=lambda result: result[1])
