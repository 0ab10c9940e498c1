"""OpenCV, or the command that mends it. Import this before any library that imports cv2."""

import sys

import numpy as np

from lapbench.core.errors import UserError

try:
    import cv2 as cv2
except ImportError as error:
    pip = f"{sys.executable} -m pip"
    raise UserError(
        f"OpenCV does not load ({error}). Its default build needs X libraries; swap it for the headless one:\n"
        f"  {pip} uninstall -y opencv-python opencv-python-headless && {pip} install 'opencv-python-headless<5'"
    ) from None

# Pictures are small, and the cores are shared out by frame or by case.
cv2.setNumThreads(0)


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Averages over each new pixel's area. Halving first is several times faster than doing that in one step."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if image.shape[1::-1] == size:
        return image
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if image.shape[1] > size[0] else cv2.INTER_LINEAR)
