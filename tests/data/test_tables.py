import pandas as pd
import pytest

from lapbench import UserError
from lapbench.data.boxes import consecutive_runs, read_boxes, write_boxes
from lapbench.data.formats.stills import read_voc
from lapbench.data.tables import read_table

HEADER = "case,frame,time_s,width,height,x1,y1,x2,y2,tool,score,track\n"
CLEAN = HEADER + "007,0,0.0,854,480,1.5,2,30,40,specimen_bag,0.5,1\n007,25,1.0,854,480,,,,,,,\n"


def read(tmp_path, text, reader=read_boxes):
    (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return reader(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("track\n", "track,Größe\n").encode("cp1252"),
        CLEAN.replace(",", " , ").upper(),
        "Boxes, second pass\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.replace("specimen_bag", "SpecimenBag").replace("\n", ",\n"),
        CLEAN.replace(",,,,,,,", ",NA,NA,NA,NA,NA,NA,NA"),
    ],
)
def test_saved_forms_read_alike(tmp_path, text):
    table = read(tmp_path, text)
    pd.testing.assert_frame_equal(table, read(tmp_path, CLEAN))
    assert table.loc[0, ["case", "x1", "tool"]].tolist() == ["007", 1.5, "specimen_bag"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no column case"),
        (HEADER, "no rows"),
        (CLEAN.replace("1.5", "abc"), "line 2: x1 'abc' is not a number"),
        (CLEAN.replace("1.5", "inf"), "line 2: x1 'inf' is not a number"),
        (CLEAN.replace("1.5", "1,5"), "line 2: has more cells"),
        (CLEAN.replace(",25,", ",1.000,"), "line 3: frame '1.000' could be thousands"),
        (CLEAN.replace(",30,", ",,"), "line 2: the box needs all of"),
        (CLEAN.replace(",30,", ",1,"), "not a width and height"),
        (CLEAN.replace("1.5,2,30,40", ".1,.2,.3,.4"), "fractions of the frame"),
        (CLEAN.replace(",1.0,", ",0.0,"), "line 3: time_s '0.0' does not increase"),
        (CLEAN + CLEAN.splitlines()[1], "line 4: track '1' has two boxes in one frame"),
    ],
)
def test_faults_name_the_line_and_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=f"t.csv.*{message}"):
        read(tmp_path, text)


def test_a_formula_stays_text_and_comes_back_unchanged(tmp_path):
    table = read(tmp_path, CLEAN.replace("007", "=1+1"))
    write_boxes(tmp_path / "out.csv", table)
    assert "\n'=1+1,0," in (tmp_path / "out.csv").read_text()
    pd.testing.assert_frame_equal(read_boxes(tmp_path / "out.csv"), table)


def test_m2cai16_has_its_known_frames_and_runs(real_data):
    boxes = read_voc(real_data / "m2cai16-tool-locations", 25)
    frames = boxes.drop_duplicates(["case", "frame"])
    assert (len(frames), boxes["tool"].nunique()) == (2270, 7)
    runs = consecutive_runs(frames[["case", "frame"]], 5)
    doubled = boxes[boxes.duplicated(["case", "frame", "tool"])].merge(runs)["run"]
    single = runs[~runs["run"].isin(doubled)]
    assert (single["run"].nunique(), len(single)) == (58, 760)


def test_a_nul_is_refused_by_line(tmp_path):
    (path := tmp_path / "a.csv").write_text("case,tool\na,hook\nb,ho\0ok\n")
    with pytest.raises(UserError, match="line 3: holds a NUL"):
        read_table(path, ["case"])
