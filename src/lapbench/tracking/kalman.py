"""A constant-velocity Kalman filter on a box's centre, aspect ratio and height, with noise that scales with height."""

import numpy as np

STEP = np.eye(8) + np.eye(8, k=4)
POSITION_NOISE, VELOCITY_NOISE = 1 / 20, 1 / 160


def _measure(boxes: np.ndarray) -> np.ndarray:
    size = boxes[..., 2:] - boxes[..., :2]
    return np.concatenate([boxes[..., :2] + size / 2, size[..., :1] / size[..., 1:], size[..., 1:]], axis=-1)


class BoxFilter:
    def __init__(self, box: np.ndarray) -> None:
        self.mean = np.concatenate([_measure(box), np.zeros(4)])
        self.covariance = self._noise(2, 10)

    def _noise(self, position: float, velocity: float) -> np.ndarray:
        p, v = position * POSITION_NOISE * self.mean[3], velocity * VELOCITY_NOISE * self.mean[3]
        return np.diag(np.square([p, p, 1e-2, p, v, v, 1e-5, v]))

    def _innovation(self) -> np.ndarray:
        p = POSITION_NOISE * self.mean[3]
        return self.covariance[:4, :4] + np.diag(np.square([p, p, 1e-1, p]))

    @property
    def box(self) -> np.ndarray:
        half = np.array([self.mean[2] * self.mean[3], self.mean[3]]) / 2
        return np.concatenate([self.mean[:2] - half, self.mean[:2] + half])

    def predict(self) -> None:
        self.covariance = STEP @ self.covariance @ STEP.T + self._noise(1, 1)
        self.mean = STEP @ self.mean

    def distance(self, boxes: np.ndarray) -> np.ndarray:
        """The squared Mahalanobis distance to each of (n, 4) boxes."""
        residual = _measure(boxes) - self.mean[:4]
        return (residual * np.linalg.solve(self._innovation(), residual.T).T).sum(1)

    def correct(self, box: np.ndarray) -> None:
        gain = np.linalg.solve(self._innovation(), self.covariance[:4]).T
        self.mean = self.mean + gain @ (_measure(box) - self.mean[:4])
        self.covariance = self.covariance - gain @ self.covariance[:4]
