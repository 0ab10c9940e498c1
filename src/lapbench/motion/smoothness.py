"""Smoothness of one movement's speed profile (Balasubramanian et al., 2015). Nearer to 0 is smoother."""

import numpy as np

PADDING_LEVEL, CUTOFF_HZ, THRESHOLD = 4, 10.0, 0.05


def sparc(speed: np.ndarray, step_s: float) -> float:
    """Spectral arc length."""
    size = 2 ** (int(np.ceil(np.log2(len(speed)))) + PADDING_LEVEL)
    spectrum = np.abs(np.fft.rfft(speed, size))[np.fft.rfftfreq(size, step_s) <= CUTOFF_HZ]
    spectrum = spectrum[: np.flatnonzero(spectrum >= THRESHOLD * spectrum.max())[-1] + 1] / spectrum.max()
    return -float(np.hypot(1 / (len(spectrum) - 1), np.diff(spectrum)).sum())


def log_dimensionless_jerk(speed: np.ndarray, step_s: float) -> float:
    """Of (n,) speeds that are `step_s` apart."""
    jerk = np.diff(speed, 2) / step_s**2
    return -float(np.log((len(speed) * step_s) ** 3 / speed.max() ** 2 * np.square(jerk).sum() * step_s + 1e-12))
