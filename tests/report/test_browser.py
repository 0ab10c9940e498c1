"""The static pages in headless Chromium: wide, narrow and printed."""

import shutil
import subprocess
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

from lapbench.core.opencv import cv2
from lapbench.report.cohort import cohort_section, comparison_section
from lapbench.report.drawing import COLOURS
from lapbench.report.grades import answer_section
from lapbench.report.page import write_page
from lapbench.report.trainees import trainees_section
from tests.builders import box_table
from tests.report.cases import T, analysed, cases_table, film, summary

NAMES = ["<b>x</b>", "=1+1", "index.html"]
PAGES = ["named/out", "filmed/out/a", "hour/out/a", "grades", "few", "many"]


def write_cohort(folder, summaries, surgeons):
    cases = cases_table([each.name for each in summaries], surgeons)
    sections = [
        cohort_section("cohort", "Motion", summaries, {}, True),
        comparison_section(summaries, True),
        trainees_section(summaries, cases, {}, True),
    ]
    write_page(folder / "index.html", "Cohort", [], sections, True)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    for name in ("named", "filmed", "hour"):
        (root / name).mkdir()
    short = box_table(T[:40], ("<i>y</i>", 1, 200 + 60 * T[:40], 200 + 0 * T[:40]))
    analysed(root / "named", pd.concat(short.assign(case=case) for case in NAMES))
    analysed(root / "filmed", short, video=film(root / "a.mp4", T[:40]), overlay=True)

    hour = np.arange(3700.0)
    sway = 100 * np.sin(hour / 9)
    paths = [
        ("hook", 1, np.where(hour % 300 < 200, 400 + sway, np.nan), 200 + sway / 3),
        ("grasper", 2, 200 - sway, 300),
    ]
    (root / "a-phase.txt").write_text("Frame\tPhase\n0\tPreparation\n900\tCalotTriangleDissection\n3000\tClipping\n")
    analysed(root / "hour", box_table(hour, *paths), phases=root / "a-phase.txt")

    answers = pd.DataFrame({"time_s": 60.0 * np.arange(1, 19), "grade": 1, "moments_s": [[12.0, 40.0]] * 18})
    answers = answers.assign(**{f"p_{grade}": 0.2 for grade in range(1, 6)})
    grades = answer_section("parkland", "evidence", "frames", None, answers, True)
    write_page(root / "grades/index.html", "Grades", [], [grades], True)
    few = [
        summary("a", duration_s=90.0, total_path_mm=100.0),
        summary("b", duration_s=1200.0, total_path_mm=115.0),
        summary("c", "It is too dark.", duration_s=200.0),
        summary("</script>", duration_s=300.0, total_path_mm=150.0),
    ]
    write_cohort(root / "few", few, "Ann")
    many = [summary(f"case {number}", duration_s=100.0 + number) for number in range(500)]
    write_cohort(root / "many", many, [f"Person {number % 20}" for number in range(500)])
    return root


def visit(page, root, name):
    page.goto((root / name / "index.html").as_uri())


def test_names_stay_text_and_lead_to_their_own_pages(page, root):
    for case in NAMES:
        visit(page, root, "named/out")
        page.locator("nav.cases").get_by_role("link", name=case).click()
        assert page.inner_text("h1") == case and "<i>y</i>" in page.inner_text(".timeline")
    assert "\n'=1+1," in (root / "named/out/tables/apm_cohort.csv").read_text()


def test_the_timeline_seeks_the_overlay(page, root):
    visit(page, root, "filmed/out/a")
    lane = page.locator(".lane").first
    while page.locator("video").evaluate("video => video.error || video.readyState") == 0:
        page.wait_for_timeout(50)
    lane.click(position={"x": 0.75 * lane.bounding_box()["width"], "y": 5})
    times_s = page.locator("video").evaluate("video => [video.currentTime, video.duration]")
    assert times_s == pytest.approx([3, 4], abs=0.15)


def test_a_page_requests_nothing_and_its_links_lead_to_files(page, root):
    visit(page, root, "hour/out/a")
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]
    links = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert {"tables/phases.tex", "figures/trajectories.pdf", "figures/heat_map.svg", "#timeline"} <= set(links)
    for link in links:
        assert page.locator(link).count() if link.startswith("#") else (root / "hour/out/a" / link).is_file()
    assert "1:01:40" in page.inner_text(".cards")


def test_the_cohort_sorts_by_number_with_the_untrusted_case_last(page, root):
    visit(page, root, "few")
    table = page.locator("#table-corrected_cohort .scroll")
    for order in (["a", "</script>", "b", "c"], ["b", "</script>", "a", "c"]):
        table.get_by_role("button", name="Duration").click()
        assert table.locator("tbody th").all_inner_texts() == order


def test_two_cases_are_set_side_by_side_against_the_error(page, root):
    visit(page, root, "few")

    def verdict(figure):
        return page.locator("#comparison tr", has_text=figure).locator("td").last.inner_text()

    assert verdict("Scaled path of all") == "within the error"  # 100 ± 10 and 115 ± 11.5
    assert verdict("Speed") == "not ranked" and verdict("Economy") == "the same"
    page.get_by_label("Second case").select_option("</script>")
    assert verdict("Scaled path of all") == "higher, by more than the error"
    page.get_by_label("First case").select_option("c")
    assert verdict("Duration") == "not compared" and "too dark" in page.inner_text("#comparison .banner")


NARROW = """() => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  const tables = [...document.querySelectorAll(".table .scroll")];
  for (const table of tables) table.scrollLeft = table.scrollWidth;
  const left = (element) => element.getBoundingClientRect().left;
  return {
    width: document.documentElement.scrollWidth,
    lostNames: tables.filter((table) => Math.abs(left(table.querySelector("tbody th")) - left(table)) > 1).length,
    smallestScale: Math.min(...[...document.querySelectorAll(".tiles img")].map((img) => img.width / img.naturalWidth)),
  };
}"""


@pytest.mark.parametrize("name", PAGES)
def test_on_a_phone_the_rows_keep_their_names_and_the_figures_their_size(page, root, name):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, root, name)
    found = page.evaluate(NARROW)
    assert found["width"] <= 390 and found["lostNames"] == 0 and found["smallestScale"] >= 0.9


@pytest.mark.parametrize("name", PAGES)
def test_a_printed_page_fits_a4(page, root, name):
    page.set_viewport_size({"width": 680, "height": 1000})  # 210 mm less the margins.
    page.emulate_media(media="print")
    visit(page, root, name)
    assert page.evaluate("document.documentElement.scrollWidth") <= 680


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_on_paper_no_number_or_word_breaks_and_folded_tables_are_there(page, root, tmp_path):
    visit(page, root, "few")
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], text=True).split()
    cells = page.locator(".table .scroll").locator("td.number, th button").all_text_contents()
    wanted = {word for cell in cells if " to " not in cell for word in cell.split() if "/" not in word}
    assert {"0.268", "12,346", "Acceleration", "dimensionless"} <= wanted and wanted <= set(printed)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_a_long_table_has_its_headings_on_every_sheet(page, tmp_path):
    section = cohort_section("cohort", "Motion", [summary(f"case {number}") for number in range(80)], {}, True)
    write_page(tmp_path / "index.html", "Cohort", [], [replace(section, tables=section.tables[:1], pictures=[])], True)
    visit(page, tmp_path, "")
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    sheets = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"], text=True).split("\f")
    with_rows = [sheet for sheet in sheets if "grasper" in sheet]
    assert len(with_rows) > 2 and all("Economy" in sheet for sheet in with_rows)


@pytest.mark.parametrize("name", PAGES)
def test_a_table_shows_all_its_rows_or_says_how_many_it_has(page, root, name):
    page.set_viewport_size({"width": 390, "height": 600})
    visit(page, root, name)
    cut_off = page.locator("figure.table").evaluate_all(
        """figures => figures.map(figure => [figure.querySelector(".scroll"), figure.textContent])
          .filter(([box]) => box.scrollHeight > box.clientHeight + 1)
          .map(([box, text]) => [box.querySelectorAll("tbody tr").length, text.match(/[\\d,]+ rows: /)])"""
    )
    assert all(said == [f"{count:,} rows: "] for count, said in cut_off)
    assert cut_off or name != "many"


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
@pytest.mark.parametrize(
    "sight",
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ],
)
def test_colours_stay_apart_for_red_and_green_blind_readers(sight):
    seen = (np.array([to_rgb(colour) for colour in COLOURS]) ** 2.2 @ np.transpose(sight)).clip(0, 1)
    lab = cv2.cvtColor(seen[None].astype(np.float32), cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(first - second) for first, second in combinations(lab, 2)) > 10
