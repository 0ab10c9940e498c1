"""OpenCV, or the command that mends it. Import this before any library that imports cv2."""

import sys

from lapbench.core.errors import UserError

try:
    import cv2 as cv2
except ImportError as error:
    pip = f"{sys.executable} -m pip"
    raise UserError(
        f"OpenCV does not load ({error}). Its default build needs X libraries; swap it for the headless one:\n"
        f"  {pip} uninstall -y opencv-python opencv-python-headless && {pip} install 'opencv-python-headless<5'"
    ) from None
