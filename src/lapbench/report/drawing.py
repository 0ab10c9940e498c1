"""Simple figures as SVG and PDF, in milliseconds. matplotlib would take longer than the rest of a short analysis.

Places are in pixels from a panel's top left.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas

from lapbench.report.page import Picture, Tile, data_address
from lapbench.report.text import labelled

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
INK = "#1c2530"
PANELS_ACROSS = 3
TITLE_HEIGHT_PX = 46


def font_file() -> Path:
    """DejaVu Sans, which covers most alphabets. It comes with matplotlib, which is not imported for it."""
    package = find_spec("matplotlib")
    assert package and package.origin
    return Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"


@cache
def _pdf_font() -> str:
    pdfmetrics.registerFont(ttfonts.TTFont("DejaVuSans", font_file()))
    return "DejaVuSans"


def png_address(image: Image.Image) -> str:
    """The image as a `data:` address."""
    png = io.BytesIO()
    image.save(png, "png")
    return data_address("image/png", png.getvalue())


@dataclass(frozen=True)
class Lines:
    """Polylines of shape (n, 2). The ends are round, so a line of no length is a dot."""

    lines: Sequence[np.ndarray]
    colour: str
    width_px: float = 1.0

    def svg(self) -> str:
        path = "".join("M" + " ".join(f"{value:g}" for value in np.round(line, 1).ravel()) for line in self.lines)
        style = f'stroke="{self.colour}" stroke-width="{self.width_px}" stroke-linecap="round" stroke-linejoin="round"'
        return f'<path d="{path}" fill="none" {style}/>'

    def draw(self, canvas: Canvas) -> None:
        path = canvas.beginPath()
        for line in self.lines:
            (x, y), *rest = np.round(line, 1).tolist()
            path.moveTo(x, -y)
            for x, y in rest:
                path.lineTo(x, -y)
        canvas.setStrokeColor(self.colour)
        canvas.setLineWidth(self.width_px)
        canvas.setLineCap(1)
        canvas.setLineJoin(1)
        canvas.drawPath(path)


@dataclass(frozen=True)
class Label:
    """One line of text, whose baseline lies at `y`."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    size_px: int = 12

    def svg(self) -> str:
        text = escape("".join(filter(str.isprintable, self.text)))
        place = f'x="{self.x:.1f}" y="{self.y:.1f}" text-anchor="{self.anchor}"'
        return f'<text {place} font-size="{self.size_px}">{text}</text>'

    def draw(self, canvas: Canvas) -> None:
        canvas.setFillColor(INK)
        canvas.setFont(_pdf_font(), self.size_px)
        write = {"start": canvas.drawString, "middle": canvas.drawCentredString, "end": canvas.drawRightString}
        write[self.anchor](self.x, -self.y, self.text)


@dataclass(frozen=True)
class Area:
    """A rectangle that is filled with a colour or an image."""

    x: float
    y: float
    width: float
    height: float
    fill: str | Image.Image

    def svg(self) -> str:
        place = f'x="{self.x:.1f}" y="{self.y:.1f}" width="{self.width:.1f}" height="{self.height:.1f}"'
        if isinstance(self.fill, str):
            return f'<rect {place} fill="{self.fill}"/>'
        return f'<image {place} preserveAspectRatio="none" xlink:href="{png_address(self.fill)}"/>'

    def draw(self, canvas: Canvas) -> None:
        place = (self.x, -self.y - self.height, self.width, self.height)
        if isinstance(self.fill, str):
            canvas.setFillColor(self.fill)
            canvas.rect(*place, stroke=0, fill=1)
        else:
            canvas.drawImage(ImageReader(self.fill.convert("RGB")), *place)


Shape = Lines | Label | Area


@dataclass(frozen=True)
class Panel:
    """Shapes, drawn in order."""

    width_px: int
    height_px: int
    shapes: Sequence[Shape]


def _svg(width_px: int, height_px: int, content: str) -> bytes:
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width_px}" height="{height_px}" viewBox="0 0 {width_px} {height_px}" '
        f'font-family="DejaVu Sans, sans-serif" fill="{INK}">{content}</svg>'
    ).encode()


def _pdf(width_px: int, height_px: int, placed: Sequence[tuple[int, int, Panel]]) -> bytes:
    canvas = Canvas(io.BytesIO(), (width_px, height_px), invariant=True, initialFontName=_pdf_font())
    for left, top, panel in placed:
        canvas.saveState()
        canvas.translate(left, height_px - top)
        for shape in panel.shapes:
            shape.draw(canvas)
        canvas.restoreState()
    return bytes(canvas.getpdfdata())


def picture(name: str, title: str, caption: str, panels: Sequence[Panel], synthetic: bool, fold: str = "") -> Picture:
    """On the page each panel is a tile of its own. In the files they form a grid, under the title and the caption."""
    heading = [Label(4, 18, labelled(title, synthetic), size_px=15), Label(4, 36, caption, size_px=11)]
    heading_px = ceil(max(pdfmetrics.stringWidth(each.text, _pdf_font(), each.size_px) for each in heading)) + 8
    across_px = max(panel.width_px for panel in panels)
    down_px = max(panel.height_px for panel in panels)
    placed = [(0, 0, Panel(heading_px, TITLE_HEIGHT_PX, heading))]
    for number, panel in enumerate(panels):
        row, column = divmod(number, PANELS_ACROSS)
        placed.append((column * across_px, TITLE_HEIGHT_PX + row * down_px, panel))
    width_px = max(left + panel.width_px for left, _, panel in placed)
    height_px = max(top + panel.height_px for _, top, panel in placed)

    contents = ["".join(shape.svg() for shape in panel.shapes) for _, _, panel in placed]
    grid = "".join(
        f'<g transform="translate({left} {top})">{content}</g>'
        for (left, top, _), content in zip(placed, contents, strict=True)
    )
    tiles = [
        Tile(data_address("image/svg+xml", _svg(panel.width_px, panel.height_px, content)), panel.width_px)
        for panel, content in zip(panels, contents[1:], strict=True)
    ]
    files = {"svg": _svg(width_px, height_px, grid), "pdf": _pdf(width_px, height_px, placed)}
    return Picture(name, title, tiles, files, caption, fold)
