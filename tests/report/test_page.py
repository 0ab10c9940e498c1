"""What the pages say."""

import numpy as np
import pandas as pd
import pytest

from lapbench.core.version import __version__
from lapbench.report import charts, trainees
from lapbench.report.case import coverage_text, overview_section, standing
from lapbench.report.cohort import cohort_section, skill_section
from lapbench.report.glossary import CORRECTED
from lapbench.report.grades import answer_section, watch_page
from lapbench.report.overlay import drawn_frames
from lapbench.report.page import ReportSection, ReportTable, write_page
from lapbench.report.provenance import Provenance
from lapbench.report.text import formatted
from lapbench.report.timeline import timeline_section
from lapbench.video.frames import Frame
from tests.builders import box_table
from tests.report.cases import T, analysed, between, cases_table, corrected_apms, summary


def test_names_stay_text_and_synthetic_is_said(tmp_path):
    rows = pd.DataFrame({"Case": ["<b>x</b>|", "=1+1"], "Value": [-1.234, None]})
    picture = charts.heat_maps("heat", {"<b>": [[0, 1]]}, 1, True)
    sections = [ReportSection("<i>y</i>", "", [ReportTable("t", "Title", rows, {"Value": ".1f"})], [picture], True)]
    write_page(tmp_path / "index.html", "Page", ["<u>z</u>"], sections, True, with_files=True)
    page = (tmp_path / "index.html").read_text()
    assert "&lt;b&gt;x&lt;/b&gt;" in page and not any(tag in page for tag in ("<b>", "<i>", "<u>"))
    assert (tmp_path / "tables/t.csv").read_text().splitlines()[1:] == [
        "<b>x</b>|,-1.234,synthetic",
        "'=1+1,,synthetic",
    ]
    markdown = (tmp_path / "tables/t.md").read_text()
    assert r"| \<b\>x\</b\>\| | -1.2 |" in markdown and "Title (synthetic)" in markdown


def test_a_term_is_explained_once_where_it_first_stands_and_commands_are_code(tmp_path):
    table = ReportTable("t", "Scores", pd.DataFrame({"Method": ["a"], "HOTA": [0.5], "QWK": [0.5]}))
    sections = [ReportSection("One", "Run `dvc repro <now>`."), ReportSection("Two", "", [table])] * 2
    write_page(tmp_path / "index.html", "Page", ["The best has QWK 0.5."], sections, False)
    page = (tmp_path / "index.html").read_text()
    assert page.count("<dt>QWK</dt>") == page.count("<dt>HOTA</dt>") == 1 and "MOTA" not in page
    assert page.index("<dt>QWK") < page.index('id="one"') < page.index('id="two"') < page.index("<dt>HOTA")
    assert "<code>dvc repro &lt;now&gt;</code>" in page and 'href="#two-4"' in page and 'id="two-4"' in page


@pytest.mark.parametrize(
    ("value", "specification", "text"),
    [
        (-0.0001, ".3f", "0.000"),
        (-0.0001, "+.3f", "+0.000"),
        (-0.001, ".0%", "0%"),
        (-1234.0, ",.0f", "-1,234"),
        (3.0, "d", "3"),
    ],
)
def test_no_zero_is_negative(value, specification, text):
    assert formatted(value, specification) == text


@pytest.mark.parametrize(
    ("peers", "text"),
    [
        ([2, 2, 2], "The same as in all 3 other cases."),
        ([1, 1, 1, np.nan], "Higher than in all 3 other cases."),
        ([1, 3, 3], "Higher than in 1 and lower than in 2 of the 3 other cases."),
        ([1, 3], ""),
    ],
)
def test_a_standing_reads_as_a_sentence(peers, text):
    assert standing(2, np.array(peers, float)) == text


def test_cards_have_names_of_their_own_and_only_distance_free_figures_are_ranked():
    case = summary("a")
    peers = {key: np.array([0.0, 0.1, 0.2]) for key in case.figures.values}
    cards = overview_section(case, peers, True).cards
    assert len({card.label for card in cards}) == len(cards)
    assert all(bool(card.standing) != ("views" in card.unit) for card in cards)
    assert not any(card.standing for card in overview_section(summary("a", "Too dark."), peers, True).cards)


def test_time_that_is_left_out_is_named_with_its_reason():
    apms = corrected_apms(duration_s=22.0)
    apms["coverage"]["left_out_s"] = {"trocar": 6.0, "no_signal": 4.0, "frozen": 0.0}
    assert coverage_text(apms).startswith(
        "The time that counts is 0:22. Left out: 0:06 (inside the trocar) and 0:04 (no"
    )
    frames = pd.DataFrame({"frame": range(200), "time_s": T, "lasts_s": 0.1, "phase": None, "own": T < 18})
    frames["status"] = np.where(T < 6, "trocar", "inside")
    tracks = box_table(T, ("hook", 1, 100 + T, 100), ("clipper", 2, between(9, 9.05, 300), 100))
    section = timeline_section(tracks, frames, None, 0.1, None, True)
    assert section.timeline.spans.round(3).drop(columns="kind").values.tolist() == [
        ["hook", 6, 18],
        ["Left out: excluded or someone else's", 18, 20],
        ["Left out: inside the trocar", 0, 6],
    ]


@pytest.mark.parametrize(
    ("runs", "words", "ends_s"),
    [(1 + (T > 5), "0:13. Left out: 0:07 (not looked at). ", [5, 20, 12]), (1, "0:20. Instruments", [5, 20])],
)
def test_the_times_on_a_page_add_up_to_the_video_and_its_spans_are_a_file(tmp_path, runs, words, ends_s):
    tracks = box_table(T, ("hook", 1, 100 + T, 100)).assign(run=runs)
    out = analysed(tmp_path, tracks[~tracks["time_s"].between(5, 12, "left")])
    page = (out / "a/index.html").read_text()
    assert f"The time that counts is {words}" in page
    assert 'href="tables/timeline.csv"' in page and "start_s" not in page
    assert pd.read_csv(out / "a/tables/timeline.csv")["end_s"].tolist() == pytest.approx(ends_s)


def test_an_hour_of_brief_rests_is_not_drawn_as_idle():
    times_s = np.arange(36_000) / 10
    frames = pd.DataFrame({"frame": range(36_000), "time_s": times_s, "lasts_s": 0.1, "phase": None, "own": True})
    is_still = (times_s % 2 < 0.25) | ((times_s >= 600) & (times_s < 900))
    idle = pd.DataFrame({"track": 1, "time_s": times_s[is_still]})
    tracks = box_table(times_s, ("hook", 1, 100 + 0 * times_s, 100))
    drawn = timeline_section(tracks, frames.assign(status="inside"), idle, 0.1, None, True).timeline.spans
    np.testing.assert_allclose(drawn.loc[drawn["kind"] == "idle", ["start_s", "end_s"]], [[600, 900]], atol=4)


def test_a_grade_opens_with_its_last_answer():
    answers = pd.DataFrame({"time_s": [60, 120], "grade": [1, 3], "p_1": [0.9, 0.35], "p_3": [0.1, 0.65]})
    section = answer_section("parkland", "evidence", "frames", None, answers.assign(moments_s=[[], []]), True)
    assert section.text.startswith("At 2:00, the likeliest answer is grade 3, with probability 65%.")


def test_the_page_of_watch_names_its_case_as_text_and_says_what_made_it():
    line = {"case": "<b>", "scale": "nassar", "time_s": 60, "grade": 2, "p_2": 0.7, "synthetic": False}
    provenance = Provenance(models=["evidence.pt"], settings={"model.k": "3"})
    page = watch_page([line, line | {"scale": "sugrue"}], {"nassar": None, "sugrue": None}, True, provenance)
    assert page.index("Sugrue:</b> Grade 2, with probability 70%") < page.index("<table>")
    assert "&lt;b&gt; so far" in page and "A scale of how difficult" in page
    assert all(words in page for words in (f"lapbench {__version__}", "evidence.pt", "model.k: 3"))


def test_the_overlay_draws_the_tip_and_says_when_time_is_left_out():
    pictures = [Frame(T[at], at, lambda: np.zeros((480, 854, 3), np.uint8)) for at in range(2)]
    tracks = box_table(T[:2], ("hook", 1, 200, 200), size=100).assign(tip_x=230.0, tip_y=230.0)
    frames = pd.DataFrame({"frame": [0, 1], "own": True, "status": ["inside", "outside"]})
    inside, outside = (np.array(image) for _, image in drawn_frames(pictures, tracks, frames, ""))
    assert inside[232, 232].any() and not inside[200, 200].any()
    assert not inside[-30:].any() and outside[-30:].all()


@pytest.mark.parametrize(("rates", "warns"), [((0.988, 1.0), False), ((1.0, 10.0), True)])
def test_only_rates_that_really_differ_get_a_warning(rates, warns):
    cases = [summary(str(fps), fps=fps) for fps in rates]
    assert bool(cohort_section("c", "Motion", cases, {}, True).warnings) == warns


def test_an_untrusted_case_is_marked_in_every_table_file_and_its_rate_gets_no_warning(tmp_path):
    section = cohort_section("c", "Motion", [summary("good"), summary("bad", "It is too dark.", fps=0.5)], {}, True)
    assert len(section.warnings) == 1 and "cannot be trusted" in section.warnings[0]
    write_page(tmp_path / "index.html", "Page", [], [section], True, with_files=True)
    files = [path for path in tmp_path.glob("tables/*") if path.stem != "untrusted_c"]
    assert len(files) == 15
    for path in files:
        first_block = path.read_text().split(r"\end{longtable}")[0]
        rows = [line for line in first_block.splitlines() if "good" in line or "bad" in line]
        assert {("bad" in row, "not trusted" in row) for row in rows} == {(True, True), (False, False)}


@pytest.mark.parametrize("interval", [None, [0.1, 0.9]])
def test_correlations_with_no_interval_get_a_warning(interval):
    rows = [{"name": "economy", "rho": 0.6, "interval": interval, "cases": 9, "surgeons": 3}]
    assert bool(skill_section(1, "corrected", CORRECTED, rows, False, True).warnings) == (interval is None)


def test_an_untrusted_case_counts_in_no_rank_and_no_correlation(tmp_path):
    lengths = {"a": 110, "b": 120, "c": 130, "d": 140, "weak": 200}
    tables = [box_table(T[:count], ("hook", 1, 100 + T[:count], 100), case=case) for case, count in lengths.items()]
    tables[-1]["score"] = 0.1
    (tmp_path / "cases.csv").write_text(
        "case,skill,surgeon,date\na,4,Ann,2024-01-01\nb,3,Ann,2024-02-01\nc,2,Bo,2024-03-01\nd,1,Bo,\nweak,9,Bo,2024-04-01\n"
    )
    out = analysed(tmp_path, pd.concat(tables), cases=tmp_path / "cases.csv")
    duration = pd.read_csv(out / "tables/skill_1.csv", index_col="Figure").loc["Duration (s)"]
    assert duration["Cases"] == 4 and duration["Spearman's rho"] == pytest.approx(-1)
    assert "Higher than in all 3 other cases." in (out / "d/index.html").read_text()
    assert pd.read_csv(out / "tables/trainees.csv")["Case"].tolist() == ["a", "b", "c"]


def test_a_trainee_is_drawn_against_the_others_on_the_same_task_or_phase(monkeypatch):
    trends = []
    monkeypatch.setattr(trainees, "trend_panel", lambda trend: trends.append(trend) or charts.trend_panel(trend))
    phases = {"Clipping": summary("", total_path_mm=7.0).figures}
    paths_mm = [300.0, 200.0, 10.0, 20.0, 30.0, 9999.0]
    cases = [summary(str(at), phases=phases, total_path_mm=value) for at, value in enumerate(paths_mm)]
    table = cases_table(list("012345"), ["Ann", "Ann", "Bo", "Bo", "Cy", "Cy"], task=["pegs"] * 5 + ["knots"])
    section = trainees.trainees_section(cases, table, {}, True)
    whole, clipping = [trend for trend in trends if "mm" in trend.title][:2]
    assert [picture.description for picture in section.pictures[:2]] == ["Ann: pegs, Whole case", "Ann: pegs, Clipping"]
    assert whole.values.tolist() == [300, 200] and whole.errors.tolist() == [30, 20]
    assert whole.quartiles.tolist() == [15, 20, 25] and clipping.values.tolist() == [7, 7]
