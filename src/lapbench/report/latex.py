"""Tables and text as LaTeX, to `\\input` into a paper."""

import re
import textwrap
from collections.abc import Sequence

from lapbench.report.table import WRAPPED_CHARACTERS, Cell, ReportTable
from lapbench.report.text import labelled

# A table with more lines of text than this does not fit one page, and becomes a longtable.
LINES_ON_A_PAGE = 44
# What fits across the text of a standard article in \scriptsize.
CHARACTERS_ON_A_LINE = 80
# A wider table would be illegible if it were shrunk to fit.
SHRUNK_CHARACTERS = 150
# In a wider one, each end of an interval gets a line of its own, so that the table is shrunk less.
ROOMY_CHARACTERS = 110
HEADING_CHARACTERS = 12

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # These mean something after \\, ! or ?.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': "''"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "–": "--", "−": "$-$", "×": r"$\times$", "±": r"$\pm$"}
    | {"²": "$^2$", "³": "$^3$", "°": r"$^\circ$", "≥": r"$\geq$", "≤": r"$\leq$", "→": r"$\to$"}
    | {"τ": r"$\tau$", "κ": r"$\kappa$", "Δ": r"$\Delta$", "\N{GREEK SMALL LETTER RHO}": r"$\rho$"}
)


def escape(text: str) -> str:
    """Text that LaTeX prints as it stands, and never runs."""
    return re.sub("-(?=-)", "-\0", re.sub(r"\s+", " ", text)).translate(_ESCAPES).replace("\0", "{}")


def _stacked(lines: Sequence[str], align: str, anchor: str) -> str:
    if len(lines) < 2:
        return "".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _wrapped(text: str, characters: int) -> list[str]:
    return [escape(line) for line in textwrap.wrap(text, characters, break_long_words=False, break_on_hyphens=False)]


def _cell(cell: Cell, is_number: bool, characters: int, is_tight: bool) -> str:
    if not is_number:
        return _stacked(_wrapped(cell.value, characters), "l", "t")
    value, interval = (escape(text.replace("-", "−")) for text in cell)
    if is_tight and interval:
        low, high = interval.split(" to ")
        interval = _stacked([f"({low},", f"{high})"], "r", "t")
    return _stacked([value, rf"{{\scriptsize {interval}}}"] if interval else [value], "r", "t")


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _alignment(table: ReportTable, columns: Sequence[int]) -> list[str]:
    return ["r" if table.is_number(column) else "l" for column in columns]


def _head(table: ReportTable, columns: Sequence[int]) -> list[str]:
    lines = [r"\toprule"]
    if table.grouped:
        groups = table.groups(columns)
        lines.append(_line([rf"\multicolumn{{{span}}}{{c}}{{{escape(name)}}}" for name, span in groups]))
        first = 1
        for name, span in groups:
            if name:
                lines.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}")
            first += span
    headings = [
        _stacked(_wrapped(table.heading(column), HEADING_CHARACTERS), align, "b")
        for column, align in zip(columns, _alignment(table, columns), strict=True)
    ]
    return [*lines, _line(headings), r"\midrule"]


def _body(table: ReportTable, columns: Sequence[int], characters: int, is_tight: bool = False) -> list[str]:
    rows = [_line([_cell(row[at], table.is_number(at), characters, is_tight) for at in columns]) for row in table.cells]
    if is_tight:
        rows = [row + r"\addlinespace[2pt]" for row in rows]
    return [*rows, r"\bottomrule"]


def _floating(table: ReportTable, caption: str, is_tight: bool) -> list[str]:
    """On one page, shrunk if it is wider than the text."""
    columns = range(len(table.columns))
    return [
        r"\begin{table}\centering\small\setlength{\tabcolsep}{3pt}",
        caption,
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(_alignment(table, columns))}}}",
        *_head(table, columns),
        *_body(table, columns, WRAPPED_CHARACTERS if is_tight else 2 * WRAPPED_CHARACTERS, is_tight),
        r"\end{tabular}}",
        rf"\par\smallskip{{\footnotesize {escape(table.note)}\par}}",
        r"\end{table}",
    ]


def _long(table: ReportTable, caption: str) -> list[str]:
    """Over several pages, and in several blocks of columns if it is wider than the text."""
    lines = [r"{\scriptsize\setlength{\tabcolsep}{3pt}"]
    for number, columns in enumerate(table.blocks(CHARACTERS_ON_A_LINE)):
        lines.append(rf"\begin{{longtable}}{{{''.join(_alignment(table, columns))}}}")
        if number == 0:
            lines += [caption + r"\\", *_head(table, columns), r"\endfirsthead"]
        lines += [*_head(table, columns), r"\endhead", *_body(table, columns, WRAPPED_CHARACTERS), r"\end{longtable}"]
        if number > 0:
            lines.append(r"\addtocounter{table}{-1}")
    return [*lines, escape(table.note) + r"\par}"]


def to_latex(table: ReportTable, synthetic: bool) -> str:
    """A booktabs table with its caption and note, labelled `tab:NAME`."""
    label = re.sub(r"[^A-Za-z0-9_]", "-", table.name)
    caption = rf"\caption{{{escape(labelled(table.title, synthetic))}}}\label{{tab:{label}}}"
    with_interval = sum(any(cell.interval for cell in row) for row in table.cells)
    is_tight = with_interval > 0 and len(table.blocks(ROOMY_CHARACTERS)) > 1
    height = len(table.cells) + with_interval * (1.5 if is_tight else 1)
    is_too_wide = not table.grouped and len(table.blocks(SHRUNK_CHARACTERS)) > 1
    lines = _long(table, caption) if height > LINES_ON_A_PAGE or is_too_wide else _floating(table, caption, is_tight)
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx,longtable}", *lines]) + "\n"
