"""A page of sections, written as one HTML file that opens offline, with its tables and figures as files too."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from lapbench.core.files import atomic, read_text, write_text
from lapbench.data.tables import to_csv
from lapbench.report.latex import to_latex
from lapbench.report.provenance import Provenance
from lapbench.report.table import ReportTable as ReportTable
from lapbench.report.table import Rows
from lapbench.report.table import with_interval as with_interval
from lapbench.report.terms import first_uses
from lapbench.report.text import clock as clock
from lapbench.report.text import labelled as labelled

TEMPLATES = Path(__file__).parent / "templates"
# What fits across A4 or Letter paper in the tables' printed size.
PRINTED_CHARACTERS = 128


def data_address(media_type: str, content: bytes) -> str:
    """A `data:` address, which lets a page hold a picture itself."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


class Tile(NamedTuple):
    """A part of a picture on the page. Tiles wrap on a narrow screen, and are never shrunk until they are illegible."""

    address: str
    width_px: int


@dataclass(frozen=True)
class Picture:
    """A figure, shown as its tiles and written as files under `name`."""

    name: str
    description: str
    tiles: list[Tile]
    files: Mapping[str, bytes]
    """By suffix, such as `svg`."""
    caption: str = ""
    """Shown above a figure that does not hold its own title."""
    fold: str = ""
    """The heading behind which the page hides it until asked, with the other pictures that have the same."""


class MetricCard(NamedTuple):
    """One large figure, with what it means and how it stands among the other cases'."""

    label: str
    value: str
    unit: str
    meaning: str
    standing: str


@dataclass(frozen=True)
class Timeline:
    """Lanes of spans over a case's time. A click on it seeks the video, if there is one."""

    spans: Rows
    """`lane, kind, start_s, end_s`."""
    end_s: float
    video: str | None


class ComparedFigure(NamedTuple):
    """One case's value of one figure."""

    text: str
    value: float
    error: float | None
    """Relative to the value."""
    comparable: bool
    """False for a figure that depends on how near the camera was."""


@dataclass(frozen=True)
class ComparedCase:
    """What the page needs to set a case beside any other."""

    name: str
    basis: str
    """Only cases with the same basis were measured alike."""
    warning: str
    figures: list[tuple[str, ComparedFigure]]
    heat_map: str
    """A `data:` address."""


@dataclass(frozen=True)
class ReportSection:
    """A heading with its text, tables and figures."""

    title: str
    text: str
    tables: list[ReportTable] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    synthetic: bool = False
    cards: list[MetricCard] = field(default_factory=list)
    timeline: Timeline | None = None
    warnings: list[str] = field(default_factory=list)
    comparison: list[ComparedCase] = field(default_factory=list)
    files: Mapping[str, str] = field(default_factory=dict)
    """Text files that the section links to, by their paths from the page."""

    @property
    def wording(self) -> str:
        """All that it says, to find the terms in."""
        words = [self.title, self.text, *self.warnings, *(card.label for card in self.cards)]
        words += [picture.description for picture in self.pictures]
        for table in self.tables:
            words += [table.title, table.note, *table.columns, *(row[0].value for row in table.cells)]
        return " ".join(words)


def _with_code(text: str) -> Markup:
    """Escapes the text, and sets what stands in backticks as code. A setting's long name may wrap at its dots."""
    marked_up = re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))
    return Markup(re.sub(r"(?<=[a-z]\.)(?=[a-z_]{12})", "<wbr>", marked_up))


def _anchors(sections: Sequence[ReportSection]) -> list[str]:
    anchors: list[str] = []
    for section in sections:
        anchor = "-".join(re.findall(r"\w+", section.title.lower())) or "section"
        anchors.append(f"{anchor}-{len(anchors) + 1}" if anchor in anchors else anchor)
    return anchors


@cache
def templates() -> Environment:
    """The pages' templates, which escape all that they are given."""
    environment = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)
    environment.filters["with_code"] = _with_code
    script = read_text(TEMPLATES / "page.js")  # The only script that the page's policy lets run.
    environment.globals.update(
        labelled=labelled,
        clock=clock,
        printed_characters=PRINTED_CHARACTERS,
        script=Markup(script),
        script_hash=Markup(base64.b64encode(sha256(script.encode()).digest()).decode()),
    )
    return environment


def write_page(
    path: Path,
    title: str,
    summary: list[str],
    sections: list[ReportSection],
    synthetic: bool,
    *,
    provenance: Provenance | None = None,
    links: Mapping[str, str] | None = None,
    back: str | None = None,
    with_files: bool = False,
) -> None:
    """Writes one HTML file. `links` lead to each case's page, and `back` to the cohort's.

    `with_files` also writes each table and figure in all its formats beside the page, and links to them.
    """
    summary_terms, *section_terms = first_uses([" ".join(summary), *(section.wording for section in sections)])
    html = (
        templates()
        .get_template("page.html")
        .render(
            title=title,
            summary=summary,
            summary_terms=summary_terms,
            parts=list(zip(sections, _anchors(sections), section_terms, strict=True)),
            synthetic=synthetic,
            provenance=provenance or Provenance(),
            links=links or {},
            back=back,
            with_files=with_files,
        )
    )
    write_text(path, html)
    if with_files:
        for section in sections:
            _write_files(path.parent, section)


def table_csv(rows: Rows, synthetic: bool) -> str:
    """With a column that says whether the data are synthetic."""
    return to_csv(rows.assign(Data="synthetic" if synthetic else "real"))


def _write_files(folder: Path, section: ReportSection) -> None:
    for table in section.tables:
        write_text(folder / "tables" / f"{table.name}.csv", table_csv(table.rows, section.synthetic))
        write_text(folder / "tables" / f"{table.name}.md", table.markdown(section.synthetic))
        write_text(folder / "tables" / f"{table.name}.tex", to_latex(table, section.synthetic))
    for picture in section.pictures:
        for suffix, content in picture.files.items():
            with atomic(folder / "figures" / f"{picture.name}.{suffix}") as partial:
                partial.write_bytes(content)
    for name, text in section.files.items():
        write_text(folder / name, text)
