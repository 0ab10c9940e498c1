"""Tables, figures and methods as they go into a paper, and what a page says of its making."""

import copy
import re
import shutil
import subprocess
import tomllib
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from lapbench.core.params import load_yaml
from lapbench.core.version import __version__
from lapbench.report import charts, figures
from lapbench.report.cohort import cohort_section
from lapbench.report.latex import to_latex
from lapbench.report.methods import methods_section
from lapbench.report.page import TEMPLATES, ReportSection, ReportTable, with_interval, write_page
from lapbench.report.provenance import Provenance, commit_of, flat_settings
from tests.imports import ROOT
from tests.report.cases import summary

STUDY = {"synthetic": False, "cases": 10, "sources": {"data": {}}}
GRADED = {"inputs": "frames", "window_s": 60, "about": {}, "val": {"scores": {}}}
needs_latex = pytest.mark.skipif(
    not all(map(shutil.which, ("pdflatex", "bibtex", "pdftotext"))), reason="LaTeX or pdftotext is not installed"
)


def text_of(pdf):
    return subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True)


@needs_latex
def test_tables_figures_and_methods_compile_into_a_paper(params, tmp_path):
    names = [r"\input{x}", "[1] 50% & $5 #_^~", "*Müller <a|b> -- τ ± 2°"]
    rows = pd.DataFrame(
        {"Method": name, **with_interval("Parkland: QWK", -0.268, [-0.5, 0.1]), "Parkland: F1": 0.5, "Nassar: F1": None}
        for name in names
    )
    grouped = ReportTable("scales", "By scale", rows, dict.fromkeys(rows.columns[1:], ".3f"), "100% sure", grouped=True)
    line = pd.DataFrame({"panel": "p", "method": "m", "x": [1, 2], "y": [0, 1]})
    sections = [
        ReportSection("Scores", "", [grouped], [figures.lines("curve", "Curve", line, "x", "y", ("x", "y"), True)]),
        cohort_section("few", "Few", [summary("a_1")], {}, True),
        cohort_section("many", "Many", [summary(f"case_{number}") for number in range(60)], {}, True),
        methods_section(params.values, STUDY, {"nassar": GRADED}),
    ]
    write_page(tmp_path / "index.html", "Page", [], sections, True, with_files=True)
    shutil.copy(TEMPLATES / "references.bib", tmp_path / "all.bib")
    inputs = "".join(rf"\input{{tables/{path.name}}}\clearpage " for path in sorted(tmp_path.glob("tables/*.tex")))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}\input{methods/methods}"
        rf"\clearpage{inputs}\noindent\includegraphics[width=5cm]{{figures/curve.pdf}}"
        r"\includegraphics[width=5cm]{figures/heat_maps_few_1.pdf}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{all}\end{document}"
    )
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    for command in (latex, ["bibtex", "paper"], latex, latex):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
    assert "undefined" not in done.stdout and "too large" not in done.stdout
    assert not re.search(r"Overfull \\hbox .* in alignment", done.stdout)
    text = text_of(tmp_path / "paper.pdf")
    assert all(words in text for words in (r"\input{x}", "[1] 50% & $5 #", "−0.268", "−0.500 to 0.100", "100% sure"))
    assert re.search(r"case.59", text) and "Each case (synthetic)" in text


@needs_latex
def test_three_scales_side_by_side_are_legible_on_one_page_of_an_article(tmp_path):
    scores = [f"{scale}: {score}" for scale in "ABC" for score in ("Top-1", "F1", "QWK", "meanES")]
    cells = {key: value for score in scores for key, value in with_interval(score, 0.53, [-0.12, 0.67]).items()}
    rows = pd.DataFrame({"Method": f"Control: linear, mean feature {number}", **cells} for number in range(17))
    table = ReportTable("scales", "By scale", rows, dict.fromkeys(scores, ".2f"), grouped=True)
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(paper + to_latex(table, True) + r"\end{document}")
    said = subprocess.check_output(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, text=True)
    assert "(1 page" in said and "too large" not in said
    words = subprocess.check_output(["pdftotext", "-bbox", tmp_path / "paper.pdf", "-"], text=True)
    ends_pt = np.array(re.findall(r'xMin="(\S+)" \S+ xMax="(\S+)" \S+>0.53<', words), float)
    assert len(ends_pt) == 17 * 12 and np.diff(ends_pt).min() / 1.78 > 6  # Three digits and a point are 1.78 em wide.


@needs_latex
def test_a_figure_is_valid_svg_and_pdf_with_its_text_and_the_same_each_time(tmp_path):
    def drawn():
        line = pd.DataFrame({"panel": "Желчь <&>", "method": "m", "x": [1, 2], "y": [0, 1]})
        return [
            charts.heat_maps("heat", {"Желчь <&>": np.eye(4)}, 1, True),
            figures.lines("curve", "Curve", line, "x", "y", ("x", "y"), True),
        ]

    for picture, again in zip(drawn(), drawn(), strict=True):
        (tmp_path / "figure.pdf").write_bytes(picture.files["pdf"])
        for text in (
            text_of(tmp_path / "figure.pdf"),
            "".join(ElementTree.fromstring(picture.files["svg"]).itertext()),
        ):
            assert "Желчь <&>" in text and "(synthetic)" in text
        assert picture.files == again.files


def test_the_methods_follow_the_params_and_cite_only_what_was_used(params):
    values = copy.deepcopy(params.values)
    values["model"]["k"] = 3
    values |= {"scales": ["nassar"], "detectors": []}
    files = methods_section(values, STUDY, {"nassar": GRADED}).files
    assert (
        "k = 3 local" in files["methods/methods.txt"] and "Nassar (Nassar et al. 1995)" in files["methods/methods.txt"]
    )
    cited = set(re.findall(r"\\cite\{(\w+)", files["methods/methods.tex"]))
    assert (
        cited
        == set(re.findall(r"@\w+\{(\w+)", files["methods/references.bib"]))
        == {"nassar1995", "sharma2025", "he2016"}
    )

    values["outcomes"] = {"length": {"kind": "length", "classes": 3}}
    text = methods_section(values, STUDY, {"length": GRADED | {"inputs": "activity (people's labels)"}}).text
    assert "the operation's length" in text and "people's labels" in text and "backbone" not in text

    values |= {"scales": [], "detectors": ["dinov2"], "data": values["data"] | {"format": "m2cai16"}}
    text = methods_section(values, STUDY, {}).text
    assert "10 cases from m2cai16-tool-locations (Jin et al. 2018)" in text and "SurgPrOD" not in text
    values["data"]["sources"] = {"held": {"format": "endoscapes"}, "absent": {"format": "m2cai16"}}
    text = methods_section(values, STUDY | {"sources": {"held": {}}}, {}).text
    assert "Endoscapes" in text and "m2cai16" not in text


def test_a_page_states_its_settings_but_no_folder_of_this_machine(tmp_path):
    pages = []
    for k in (2, 3):
        settings = flat_settings({"model": {"k": k}, "weights": "/home/someone/ward/best.pt"})
        write_page(tmp_path / "index.html", "Page", [], [], False, provenance=Provenance(settings=settings))
        pages.append((tmp_path / "index.html").read_text())
    assert "model.k: 3" in pages[1] and "best.pt" in pages[1] and "someone" not in pages[1]
    assert len({re.findall(r", settings (\w+)", page)[0] for page in pages}) == 2


def test_the_commit_says_when_the_params_have_changed_since(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        return subprocess.check_output(["git", "-C", tmp_path, *identity, *arguments], text=True)

    assert commit_of(tmp_path) is None
    (tmp_path / "params.yaml").write_text("k: 2")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(*arguments)
    assert commit_of(tmp_path) == git("rev-parse", "HEAD")[:10]
    (tmp_path / "params.yaml").write_text("k: 33")
    assert commit_of(tmp_path).endswith("with uncommitted changes")


def test_there_is_one_version(cli):
    assert cli("--version")[:2] == (0, f"lapbench {__version__}\n")
    assert load_yaml(ROOT / "CITATION.cff")["version"] == __version__
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"].get("version", __version__) == __version__
