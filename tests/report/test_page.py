import pandas as pd

from lapbench.report import charts
from lapbench.report.page import ReportSection, ReportTable, write_page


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
