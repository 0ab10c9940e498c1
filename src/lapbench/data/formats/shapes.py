"""Upright boxes from the other shapes that labelling tools draw."""

import math
from dataclasses import replace

from lapbench.data.formats.interface import Box


def turned(box: Box, degrees: float, pivot: tuple[float, float] | None = None) -> Box:
    """The upright box around `box` after it is turned clockwise about `pivot`, or else about its centre."""
    if not degrees % 360:
        return box
    pivot_x, pivot_y = pivot or ((box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2)
    cos = math.cos(math.radians(degrees))
    sin = math.sin(math.radians(degrees))
    offsets = [(x - pivot_x, y - pivot_y) for x in (box.x1, box.x2) for y in (box.y1, box.y2)]
    xs = [round(pivot_x + x * cos - y * sin, 6) for x, y in offsets]
    ys = [round(pivot_y + x * sin + y * cos, 6) for x, y in offsets]
    return replace(box, x1=min(xs), y1=min(ys), x2=max(xs), y2=max(ys))
