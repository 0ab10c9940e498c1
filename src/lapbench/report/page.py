"""A page of sections, written as one HTML file that opens offline, with its tables and figures as files too."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lapbench.core.files import atomic, write_text
from lapbench.data.tables import to_csv

# The page's only script, and the only one that its policy lets run: a click on the timeline seeks the video.
SCRIPT = """
for (const lane of document.querySelectorAll(".lane[data-end]")) lane.onclick = (click) => {
  const box = lane.getBoundingClientRect();
  document.querySelector("video").currentTime = lane.dataset.end * (click.clientX - box.left) / box.width;
};
"""


def labelled(title: str, synthetic: bool) -> str:
    return f"{title} (synthetic)" if synthetic else title


def clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes}:{seconds:02d}"


def with_interval(column: str, value: float | None, ends: Sequence[float] | None) -> dict[str, float | None]:
    """Cells for a `ReportTable`, which shows the interval with its value, and in CSV as two more columns."""
    if not ends or value is None:
        return {column: value}
    return {column: value, f"{column} low": ends[0], f"{column} high": ends[1]}


@dataclass(frozen=True)
class ReportTable:
    name: str
    title: str
    rows: pd.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)
    """Format specifications of the number columns. CSV files keep the full values."""
    note: str = ""
    folded: bool = False
    """Whether the page hides it until asked."""
    links: Mapping[str, str] = field(default_factory=dict)
    """Where the first column's cells lead."""

    @property
    def columns(self) -> list[str]:
        return [name for name in self.rows if re.sub(" (low|high)$", "", name) not in self.rows.columns.drop(name)]

    def cells(self) -> list[list[tuple[str, str]]]:
        """Each cell's value and interval, as text."""

        def cell(row: Mapping[str, object], name: str) -> tuple[str, str]:
            value, low, high = (
                "" if pd.isna(row.get(key)) else format(row[key], self.formats.get(name, ""))
                for key in (name, f"{name} low", f"{name} high")
            )
            return value or "–", low and f"{low} to {high}"

        columns = self.columns
        return [[cell(row, name) for name in columns] for row in self.rows.to_dict("records")]

    def markdown(self, synthetic: bool) -> str:
        def line(cells: list[str]) -> str:
            escaped = (re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(cell.split())) for cell in cells)
            return f"| {' | '.join(escaped)} |"

        rule = "|" + "".join("---:|" if name in self.formats else "---|" for name in self.columns)
        rows = ([f"{value} ({ends})" if ends else value for value, ends in row] for row in self.cells())
        lines = [line(self.columns), rule, *map(line, rows)]
        return "\n".join([f"**{labelled(self.title, synthetic)}**", "", *lines, "", self.note]).strip() + "\n"


@dataclass(frozen=True)
class Picture:
    name: str
    description: str
    png: bytes

    @property
    def address(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


class MetricCard(NamedTuple):
    label: str
    value: str
    unit: str
    meaning: str
    standing: str


@dataclass(frozen=True)
class Timeline:
    spans: pd.DataFrame
    """`lane, kind, start_s, end_s`."""
    end_s: float
    video: str | None


@dataclass(frozen=True)
class ReportSection:
    title: str
    text: str
    tables: list[ReportTable] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    synthetic: bool = False
    cards: list[MetricCard] = field(default_factory=list)
    timeline: Timeline | None = None


def write_page(
    path: Path,
    title: str,
    summary: list[str],
    sections: list[ReportSection],
    synthetic: bool,
    links: Mapping[str, str] | None = None,
    back: str | None = None,
) -> None:
    templates = FileSystemLoader(Path(__file__).parent / "templates")
    template = Environment(loader=templates, autoescape=True, undefined=StrictUndefined).get_template("page.html")
    content = {"title": title, "summary": summary, "sections": sections, "links": links or {}, "back": back}
    script = {"script": SCRIPT, "script_hash": base64.b64encode(sha256(SCRIPT.encode()).digest()).decode()}
    write_text(path, template.render(**content, **script, synthetic=synthetic, labelled=labelled, clock=clock))


def write_parts(folder: Path, sections: list[ReportSection]) -> None:
    """Writes `tables/NAME.md`, `tables/NAME.csv` and `figures/NAME.png`."""
    for name in ("tables", "figures"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for section in sections:
        for table in section.tables:
            write_text(folder / "tables" / f"{table.name}.md", table.markdown(section.synthetic))
            rows = table.rows.assign(Data="synthetic" if section.synthetic else "real")
            write_text(folder / "tables" / f"{table.name}.csv", to_csv(rows))
        for picture in section.pictures:
            with atomic(folder / "figures" / f"{picture.name}.png") as path:
                path.write_bytes(picture.png)


# The former names, until every module has switched.
Section = ReportSection
Table = ReportTable
