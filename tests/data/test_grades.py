"""Grade tables as people keep them, and seeded random ways of saving a table."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from lapbench import UserError
from lapbench.data.boxes import read_boxes
from lapbench.data.grades import read_ratings
from lapbench.data.tables import to_csv
from lapbench.data.votes import vote
from tests.builders import box_table


def votes(path, scales=("parkland",)):
    return vote(read_ratings(path, scales).query("scale == 'parkland'")).set_index("case")["grade"].to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "case,scale,rater,grade\n007,Parkland,a,2\n007,parkland,b,3\n007,parkland,c,3\nx,parkland,a,1\nx,parkland,b,\n",
        "Case grades\n\nCase ID;Patient;Age;Rater 1;Rater 2;Rater 3\n007;Z;61;2;3,0;3\n;;;;;\n x ;Y;4;1;;NA\n",
        "video\tParkland (Anna)\tParkland (Ben)\tparkland_c\tASA\n007\t2\t3\t3\t1\nx\t1\t\t\t4\n",
    ],
)
def test_long_and_wide_tables_agree(tmp_path, text):
    (tmp_path / "g.csv").write_text(text, "utf-8-sig")
    assert votes(tmp_path / "g.csv") == {"007": 3, "x": 1}


def test_a_workbook_is_read_as_it_shows(tmp_path):
    book = Workbook()
    for row in (["Ward 3"], [], ["Case", "Nassar A", "Parkland A"], [7, 1, 3.0], ["008", 2, 1]):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.save(tmp_path / "g.xlsx")
    assert votes(tmp_path / "g.xlsx", ["parkland", "nassar"]) == {"007": 3, "008": 1}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "case,anna,asa\na,1,2\n", "no column of grades"),
        ("g.csv", "case,rater_1\na,1\n", "does not say which scale"),
        ("g.csv", "case,parkland\na,1\nb,2-3\n", "line 3: parkland '2-3' is not a number"),
        ("g.xlsx", "case,grade\n", "cannot be read as an Excel workbook"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        read_ratings(tmp_path / name, ["parkland", "nassar"])


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "b.csv").open("w") as file:
        file.truncate(1_001_000_000)
    with pytest.raises(UserError, match="limit of 1000 MB"):
        read_boxes(tmp_path / "b.csv")


@pytest.mark.parametrize("seed", range(30))
def test_any_way_of_saving_a_table_reads_the_same(tmp_path, seed):
    rng, t = np.random.default_rng(seed), np.arange(6) / 4
    table = box_table(
        t, ("specimen_bag", 1, np.where(t == 1, np.nan, rng.integers(4000, size=6) / 10 + 30.25), 100 + t), case="007"
    )
    (tmp_path / "clean.csv").write_text(to_csv(table))
    header, *rows = csv.reader(
        io.StringIO(to_csv(table[rng.permutation(table.columns)].sample(frac=1, random_state=seed)))
    )
    delimiter, mark, space = rng.choice(list(",;\t")), rng.choice(list(".,")), rng.choice(["", " "])
    rows = [[cell.replace(".", mark) + space for cell in row] for row in rows]
    rows.insert(rng.integers(len(rows)), [""] * rng.choice([0, len(header)]))
    rows = [*[["Boxes, checked"], []][: rng.integers(3)], [rng.choice([name, name.upper()]) for name in header], *rows]
    with (tmp_path / "saved.csv").open("w", encoding=rng.choice(["utf-8", "utf-8-sig"]), newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=int(rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))).writerows(
            rows
        )
    pd.testing.assert_frame_equal(read_boxes(tmp_path / "saved.csv"), read_boxes(tmp_path / "clean.csv"))


def ratings(tmp_path, text, scales=("parkland", "nassar")):
    (tmp_path / "g.csv").write_text(text, "utf-8")
    return read_ratings(tmp_path / "g.csv", scales)


@pytest.mark.parametrize(
    "text",
    [
        "record_id,parkland_grade,parkland_form_complete,parkland_timestamp\na,5,2,2021-03-04\n",
        "Record ID,Parkland grade (1-5),Complete?,Complete?\na,5,Complete,Complete\n",
        "Case,Parkland,Rater ID\na,5,2\n",
        "Case,Parkland,Parkland rater,Rater confidence,Reviewer no.\na,5,2,3,1\n",
        "case,Parkland,Parkland notes,Parkland confidence,ASA grade,Grade ASA\na,5,adhesions,3,2,2\n",
        "case,scale,rater,score\na,parkland,x,5\n",
        "case,Grade,Parkland\na,ST3,5\n",
        "case,parkland_1,parkland_mean,Parkland (AI)\na,5,4.5,2\n",
        "case,scale,rater,grade\na,Parkland Grading Scale,1,5\n",
        *(
            f"case;parkland\na;{cell}\n"
            for cell in ("Grade 5", "V", "grade v", "G5", "PGS 5", "5 - necrosis", "5, Severe")
        ),
    ],
)
def test_only_a_grade_is_taken_for_a_grade(tmp_path, text):
    assert ratings(tmp_path, text)[["case", "scale", "grade"]].to_numpy().tolist() == [["a", "parkland", 5]]


def test_a_raters_column_on_another_scale_is_not_taken(tmp_path):
    assert ratings(tmp_path, "case,rater_1,rater_1_nassar\na,5,2\n", ["parkland"])["grade"].tolist() == [5]


def test_redcaps_repeats_are_raters_and_yes_is_one(tmp_path):
    text = "record_id,redcap_repeat_instance,converted\na,,\na,1,Yes\na,2,no\n"
    assert ratings(tmp_path, text, ["converted"])[["rater", "grade"]].to_numpy().tolist() == [["1", 1], ["2", 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,parkland,parkland_blinded\na,5,1\n", "could be a further rater or something else"),
        ("case,parkland_anna,parkland_anna_wetness\na,5,1\n", "could be a further rater"),
        ("case,parkland_anna,parkland_consensus\na,5,4\n", "either could be the truth"),
        ("case,nassar,rater_1\na,4,1\n", "could hold grades or something else"),
        ("case,parkland,parkland_1,parkland_2\na,4,4,5\n", "either could be the truth"),
        ("case,grade,rater_age\na,4,3\n", "either could be the truth"),
        ("case,nassar,grade\na,4,1\n", "could hold grades or something else"),
        ("case,parkland\na,4\nb,yes\n", "line 3.*yes or no"),
        *(
            (f"case;parkland\na;{cell}\n", "is not a")
            for cell in ("II-III", "3 or 4", "3 (maybe 4)", "3?", "2,5", "3b")
        ),
    ],
)
def test_a_column_or_cell_with_two_readings_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        ratings(tmp_path, text)


@pytest.mark.parametrize(("last", "count"), [(5, 2), (1, 3)])
def test_max_is_a_rater_unless_it_is_the_maximum(tmp_path, last, count):
    assert len(ratings(tmp_path, f"case,parkland_anna,parkland_ben,parkland_max\na,4,5,{last}\n")) == count
