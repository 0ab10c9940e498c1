"""What each tool looks like: flat polygons in millimetres, as (distance back from the tip, offset from the axis)."""

import numpy as np

from lapbench.phantom.camera import Pose
from lapbench.phantom.instruments import Instrument

Colour = tuple[int, int, int]
Shape = tuple[np.ndarray, Colour]

SHAFT_WIDTH_MM = 5.0
HEAD_MM = 21.0
BLACK, STEEL, DULL, HOLE = (34, 34, 40), (196, 200, 208), (128, 132, 140), (52, 36, 36)


def _bar(start: float, end: float, width: float, end_width: float | None = None) -> np.ndarray:
    far = width if end_width is None else end_width
    return np.array([[start, -width / 2], [end, -far / 2], [end, far / 2], [start, width / 2]])


def _jaws(shapes: list[Shape], hinge: float, angle: float) -> list[Shape]:
    """Two copies of a jaw, turned either way about the hinge."""
    pivot = np.array([hinge, 0])
    return [
        ((points - pivot) @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) + pivot, colour)
        for turn in (angle, -angle)
        for points, colour in shapes
    ]


def _head(tool: str, opening: float) -> list[Shape]:
    match tool:
        case "grasper":
            jaw = [(_bar(0, 14, 3.2), STEEL), (_bar(2, 9, 1.2), HOLE)]
            return [*_jaws(jaw, 14, 0.08 + 0.3 * opening), (_bar(13, HEAD_MM, 5), DULL)]
        case "bipolar":
            jaw = [(_bar(0, 12, 1.8, 2.6), (214, 190, 140))]
            return [*_jaws(jaw, 12, 0.08 + 0.2 * opening), (_bar(10, HEAD_MM, 4.4, 5.4), (50, 96, 200))]
        case "hook":
            wire = np.array([[0, -0.7], [9, -0.7], [9, 0.7], [1.4, 0.7], [1.4, 5], [0, 5]])
            return [(wire, STEEL), (_bar(8, HEAD_MM, 3, 5), (242, 240, 228))]
        case "scissors":
            blade = [(_bar(0, 13, 0.4, 3.4), (226, 230, 238))]
            return [*_jaws(blade, 12, 0.05 + 0.4 * opening), (_bar(12, HEAD_MM, 5), (74, 56, 44))]
        case "clipper":
            prongs = [(_bar(0, 9, 1.8) + np.array([0, side * (1.6 + opening)]), STEEL) for side in (-1, 1)]
            return [*prongs, (_bar(7, HEAD_MM, 7, 8.5), DULL), (_bar(14, 17, 8.2), (40, 150, 90))]
        case "irrigator":
            holes = [(_bar(at, at + 1.6, 1.8), HOLE) for at in (2, 6, 10)]
            return [(_bar(0, HEAD_MM, 5), (170, 176, 186)), *holes]
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    pouch = np.stack([12 * np.cos(turn), (10 + 2 * opening + np.cos(3 * turn)) * np.sin(turn)], axis=1)
    middle = np.array([10, 0])
    return [(pouch + middle, (110, 90, 170)), (pouch * 0.88 + middle, (222, 228, 236)), (pouch * 0.5 + middle, DULL)]


def outline(instrument: Instrument, at: int, pose: Pose) -> tuple[list[Shape], list[Shape]]:
    """The shaft's and the head's polygons in pixels, back to front."""
    tip = instrument.tip_mm[at]
    length = float(np.linalg.norm(instrument.port_mm - tip))
    back = (instrument.port_mm - tip) / length
    # Across both the shaft and the line of sight, so that the shaft's full width shows, as a cylinder's does.
    side = np.cross(back, tip - pose.position_mm)
    axes = np.stack([back, side / np.linalg.norm(side)])
    body, gleam = ((150, 156, 166), STEEL) if instrument.tool == "irrigator" else (BLACK, (84, 86, 96))
    shaft = [(_bar(HEAD_MM, length, SHAFT_WIDTH_MM), body), (_bar(HEAD_MM, length, 1.0), gleam)]
    head = _head(instrument.tool, float(instrument.jaws[at]))

    def project(shapes: list[Shape]) -> list[Shape]:
        return [(pose.project(tip + points @ axes), colour) for points, colour in shapes]

    return project(shaft), project(head)
