"""A page of sections, written as one HTML file that opens offline, with its tables and figures as files too."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lapbench.core.files import atomic, write_text
from lapbench.data.tables import to_csv


def labelled(title: str, synthetic: bool) -> str:
    return f"{title} (synthetic)" if synthetic else title


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: pd.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)
    """Format specifications of the number columns. CSV files keep the full values."""
    note: str = ""

    def cells(self) -> list[list[str]]:
        return [
            ["–" if pd.isna(value) else format(value, self.formats.get(name, "")) for name, value in row.items()]
            for row in self.rows.to_dict("records")
        ]

    def markdown(self, synthetic: bool) -> str:
        def line(cells: list[str]) -> str:
            escaped = (re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(cell.split())) for cell in cells)
            return f"| {' | '.join(escaped)} |"

        rule = "|" + "".join("---:|" if name in self.formats else "---|" for name in self.rows)
        lines = [line(list(self.rows)), rule, *map(line, self.cells())]
        return "\n".join([f"**{labelled(self.title, synthetic)}**", "", *lines, "", self.note]).strip() + "\n"


@dataclass(frozen=True)
class Picture:
    name: str
    description: str
    png: bytes

    @property
    def address(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    synthetic: bool = False


def write_page(path: Path, title: str, summary: list[str], sections: list[Section], synthetic: bool) -> None:
    templates = FileSystemLoader(Path(__file__).parent / "templates")
    template = Environment(loader=templates, autoescape=True, undefined=StrictUndefined).get_template("page.html")
    write_text(
        path, template.render(title=title, summary=summary, sections=sections, synthetic=synthetic, labelled=labelled)
    )


def write_parts(folder: Path, sections: list[Section]) -> None:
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
