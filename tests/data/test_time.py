"""The cases table, intervals and phases, held against the footage."""

import datetime
import zipfile

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from lapbench import UserError, score_boxes
from lapbench.data.boxes import write_boxes
from lapbench.data.cases import read_cases
from lapbench.data.clocks import held_against
from lapbench.data.footage import context_of_tracks, open_footage
from lapbench.data.timeline import find_phases, read_intervals
from lapbench.video.recordings import Recording
from tests.builders import box_table
from tests.data.files import film, write

INTERVALS = "case,start_s,end_s,kind\n"


def workbook(path, *sheets):
    """Each sheet is a list of rows. A cell is a value, or a value and its number format."""
    book = Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for line, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, number_format = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(line, column, value).number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    "end",
    [
        (datetime.time(2, 30), "h:mm"),
        (datetime.time(0, 2, 30), "mm:ss"),
        (datetime.timedelta(seconds=150), "[h]:mm:ss"),
        "2:30",
        150,
    ],
)
def test_a_time_in_a_workbook_is_read_as_it_shows(tmp_path, end):
    path = workbook(tmp_path / "i.xlsx", [["Case", "Start", "End (s)", "Kind"], ["op", 60, end, "Takeover"]])
    assert read_intervals(path)[["start_s", "end_s"]].to_numpy().tolist() == [[60, 150]]


def test_a_workbook_with_no_styles(tmp_path):
    styled = workbook(tmp_path / "styled.xlsx", [["case", "start_s"], ["op", (3, "0.0")]])
    with zipfile.ZipFile(styled) as source, zipfile.ZipFile(tmp_path / "bare.xlsx", "w") as bare:
        for name in set(source.namelist()) - {"xl/styles.xml"}:
            bare.writestr(name, source.read(name))
    assert read_cases(tmp_path / "bare.xlsx").to_numpy().tolist() == [["op", 3]]


def test_the_sheet_with_the_table_is_found_and_a_second_one_is_not_dropped(tmp_path):
    sheet = [["case", "start_s"], ["op", 3]]
    assert len(read_cases(workbook(tmp_path / "a.xlsx", [["How to fill this in"]], sheet))) == 1
    with pytest.raises(UserError, match="have the same columns"):
        read_cases(workbook(tmp_path / "b.xlsx", sheet, sheet))


@pytest.mark.parametrize(
    "content",
    [
        "Case,Start (s)\nMüller,5\nTotal,5\n".encode(),
        "case,Start time [sec],note\nMüller,5,\n,,\nMean:,5,\n".encode(),
        'case,start_s,note\nMüller,5,"two lines,\nand, a comma, or two"\n'.encode(),
        'case,start_s,note\nMüller,5,a 5" port\n'.encode(),
        "case;start_s;Größe\r\nMüller;5,0;1\r\n".encode("cp1252"),
        "case\tstart_s\r\nMüller\t0:05\r\n".encode("utf-16"),
        "sep=;\rcase;start_s\rMüller;5\rcase;start_s\r".encode(),
    ],
)
def test_a_cases_table_as_people_save_it(tmp_path, content):
    (tmp_path / "cases.csv").write_bytes(content)
    assert read_cases(tmp_path / "cases.csv").to_numpy().tolist() == [["Müller", 5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('case,note\na,fine\nb,"difficult\nc,fine\nd,fine\n', "line 3: a quote"),
        ('case,note\na,"difficult\nb,fine\nc,port of 5"\n', "line 2: a quote"),
        ("case,Start time\na,8:30\n", "could be where the operation begins.*or"),
        ("case,Start (min)\na,2\n", "head it start_s"),
        ("case,date\na,03/04/2021\n", "line 2: date '03/04/2021' could have the day or the month first"),
        ("case,date\na,31.02.2021\n", "is not a date"),
    ],
)
def test_a_cases_table_with_two_readings_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_cases(write(tmp_path / "cases.csv", text))


@pytest.mark.parametrize(
    "dates",
    [
        "2021-04-03,2021-04-13 09:30",
        "3.4.21,13.4.21",
        "03/04/2021,13/04/2021",
        "4/3/2021,4/13/2021",
        "3 Apr 2021,13-Apr-21",
    ],
)
def test_surgeons_and_dates(tmp_path, dates):
    first, second = dates.split(",")
    cases = read_cases(write(tmp_path / "c.csv", f"case,surgeon,date\na,Dr Lee,{first}\nb,dr  LEE,{second}\nc,,\n"))
    assert cases["surgeon"].fillna("").tolist() == ["Dr Lee", "Dr Lee", ""]
    assert cases["date"].tolist() == [pd.Timestamp("2021-04-03"), pd.Timestamp("2021-04-13"), pd.NaT]


@pytest.fixture
def ward(tmp_path):
    film(tmp_path / "ward/videos/007.mp4", 100)
    film(tmp_path / "ward/videos/008.mp4", 100)
    write(tmp_path / "ward/intervals.csv", INTERVALS + "007,0,2,excluded\n008,1,2,excluded")
    return tmp_path / "ward"


@pytest.mark.parametrize("given", [".", "..", "videos", "videos/007.mp4"])
def test_a_data_folders_tables_hold_wherever_its_footage_is_given(ward, given):
    write(ward / "cases.csv", "case,start_s\n007,3")
    recording = open_footage([ward / given], 25).recordings["007"]
    assert (recording.excluded_s, recording.start_s) == (((0, 2),), 3)


def test_named_intervals_add_to_the_folders_own(ward, tmp_path):
    more = write(tmp_path / "more.csv", INTERVALS + "007,3,4,excluded")
    assert open_footage([ward], 25, intervals=more).recordings["007"].excluded_s == ((0, 2), (3, 4))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("intervals.csv", INTERVALS + "7,0,1,excluded\n008,0,1,excluded", "names 7.*did you mean 007"),
        ("intervals.csv", INTERVALS + "009,0,1,excluded\n008,0,1,excluded", "names 009"),
        ("intervals.csv", INTERVALS + "007,1,2:30,takeover", "end_s 150, but the video ends at 4 s"),
        ("cases.csv", "case,start_s\n007,25:30:00", "007 starts at 91800 s, but the video ends at 4 s"),
        ("Exclusions 2024.csv", INTERVALS + "007,2,3,excluded", "looks like the table of intervals"),
        ("patients.csv", "case,start_s\n007,1", "looks like the table of cases"),
        ("cases.xls", "", r"save it as cases\.xlsx"),
    ],
)
def test_time_that_would_silently_count_stops_commands_and_studies(ward, inventory, name, text, message):
    write(ward / name, text)
    with pytest.raises(UserError, match=message):
        open_footage([ward], 25)
    with pytest.raises(UserError, match=message):
        inventory(ward, tools=None)


def test_one_part_is_not_cut_by_the_whole_operations_intervals(tmp_path):
    parts = [film(tmp_path / f"op_part{number}.mp4") for number in (1, 2)]
    write(tmp_path / "intervals.csv", INTERVALS + "op,1,2,excluded")
    assert open_footage(parts, 25).recordings["op"].excluded_s == ((1, 2),)
    with pytest.raises(UserError, match="is one part of op"):
        open_footage(parts[1:], 25)


def test_intervals_for_a_table_of_tracks(tmp_path, capsys):
    table = pd.concat(box_table(np.arange(10.0), ("hook", 1, 100, 100), case=case) for case in ("007", "120"))

    def left_out_s(rows):
        return context_of_tracks(table, None, {}, intervals=write(tmp_path / "i.csv", INTERVALS + rows)).left_out_s(
            "120"
        )

    assert left_out_s("120,1,50,takeover\nother,0,5,takeover") == [(0, 0), (1, 50)]
    assert "not used: the rows of other" in capsys.readouterr().err
    with pytest.raises(UserError, match="did you mean 007"):
        left_out_s("7,0,5,takeover\n120,0,5,takeover")
    with pytest.raises(UserError, match="its tracks end at 10 s"):
        left_out_s("120,1:00:00,2:30:00,takeover")


def test_a_table_on_another_clock_is_refused(tmp_path, inventory):
    footage = {"op": Recording(film(tmp_path / "op.mp4", 48, rate=50))}

    def table(times_s):
        return box_table(times_s, ("hook", 1, 30, 30), case="op").assign(width=64, height=48)

    assert len(held_against(table(np.arange(48) / 49.95), footage, tmp_path)) == 48
    message = r"frame 47 is at 1\.96 s there, but at 0\.94 s in"
    with pytest.raises(UserError, match=message):
        held_against(table(np.arange(48) / 24), footage, tmp_path)
    table(np.arange(48) / 24).to_csv(tmp_path / "boxes.csv", index=False)
    with pytest.raises(UserError, match=message):
        inventory(tmp_path)


@pytest.mark.parametrize(
    ("name", "frames", "message"),
    [("007", [0, 500], "has only 100 frames"), ("007", [0, 1, 2, 3], "a row for each second"), ("7", [0], "mean 007")],
)
def test_phases_are_held_against_the_video(ward, name, frames, message):
    write(ward / f"{name}-phase.txt", "Frame\tPhase\n" + "\n".join(f"{frame}\tphase{frame}" for frame in frames))
    with pytest.raises(UserError, match=message):
        find_phases(ward, ["007", "008"], open_footage([ward], 25).recordings)


def test_two_tables_that_count_different_frames_are_not_scored(tmp_path):
    for name, rate in (("truth.csv", 1), ("found.csv", 25)):
        write_boxes(tmp_path / name, box_table(np.arange(5) / rate, ("hook", 1, 100, 100)))
    with pytest.raises(UserError, match="the two count different frames"):
        score_boxes(tmp_path / "truth.csv", tmp_path / "found.csv")


def test_a_table_of_intervals_may_be_empty(ward, inventory):
    write(ward / "intervals.csv", INTERVALS)
    assert open_footage([ward], 25).recordings["007"].excluded_s == ()
    assert inventory(ward, tools=None).takeovers.empty


def test_an_unrelated_file_above_the_footage_is_no_table(ward, tmp_path):
    write(tmp_path / "cases.txt", "Things to pack\n")
    assert len(open_footage([ward], 25).recordings) == 2
