"""Several data sets in one study, their holdout, and fetching them."""

import io
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from lapbench import UserError
from lapbench.core.params import load_yaml
from lapbench.data.catalog import Catalog, Entry
from lapbench.data.download import ArchiveParams, download
from lapbench.data.holdout import HoldoutParams, case_parts, frame_parts
from lapbench.study.template import PRESET_FOLDER
from tests.builders import picture
from tests.data.files import voc, write, yolo_picture

PRESET = load_yaml(PRESET_FOLDER / "instruments.yaml")


def mask(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.resize(np.array(values, "u1"), (100, 100))).save(path)


def m2cai16(folder):
    for case in ("v01", "v02", "v05", "v08", "v09"):
        picture(folder / f"m2cai16-tool-locations/JPEGImages/{case}_000025.jpg", (100, 100))
        write(folder / f"m2cai16-tool-locations/Annotations/{case}_000025.xml", voc((100, 100), [("Hook", 1, 2, 3, 4)]))


def endoscapes(folder):
    for part, numbers in (("train_seg", (4, 10, 57, 100)), ("val_seg", (126, 131))):
        for number in numbers:
            picture(folder / f"endoscapes/{part}/{number}_750.jpg", (100, 100))
            mask(folder / f"endoscapes/semseg/{number}_750.png", [0, 5, 6, 255])


def roboflow(folder):
    write(folder / "cholec80-roboflow/data.yaml", "names: [Bipolar]")
    for number in (1, 2, 9):
        yolo_picture(folder / "cholec80-roboflow/valid", f"video{number:02d}_000320_png.rf.0a1b")


def parts_of(found, kind="operation", **holdout):
    params = HoldoutParams(**{"seed": 0, "fps": 1, "val": 0.2, "test": 0.2} | holdout)
    parts = case_parts(found.boxes, found.labelled, params, kind)
    return {part: sorted(case for case in parts if parts[case] == part) for part in ("train", "val", "test")}


@pytest.fixture
def all_three(tmp_path, inventory):
    for make in (m2cai16, endoscapes, roboflow):
        make(tmp_path)
    write(tmp_path / "another set/broken.mp4", "not a video")
    return inventory(tmp_path, sources=PRESET["data"]["sources"])


def test_the_preset_reads_boxes_and_masks_and_no_other_folder(all_three, tmp_path):
    catalog = all_three.labelled
    assert len(catalog.cases) == 14 and all_three.boxes["case"].nunique() == 8
    assert catalog.masks(tmp_path)["endoscapes_004"][750].read()[0, :4].tolist() == [0, 0, 1, 255]
    assert [catalog.cases[case].aspect for case in ("video02", "v02")] == [854 / 480, None]
    assert all_three.boxes.query("case == 'video02'")[["time_s", "tool"]].to_numpy().tolist() == [[320, "bipolar"]]
    assert parts_of(all_three, **PRESET["holdout"]) == {
        "train": ["endoscapes_004", "v01", "v05", "video01", "video02"],
        "val": ["endoscapes_010", "endoscapes_057", "endoscapes_100", "v09", "video09"],
        "test": ["endoscapes_126", "endoscapes_131", "v02", "v08"],
    }


def test_an_operation_in_two_sets_lies_on_one_side(all_three):
    splits = [parts_of(all_three, seed=seed) for seed in range(8)]
    splits += [parts_of(all_three, f"fold_{fold}_of_3") for fold in (1, 2, 3)]
    assert all(("v05" in cases) == ("endoscapes_004" in cases) for split in splits for cases in split.values())
    held_out = parts_of(all_three, test=["source:endoscapes"])["test"]
    assert len(held_out) == 7 and "v05" in held_out
    with pytest.raises(UserError, match="twice"):
        parts_of(all_three, val=["m2cai16/v05"], test=["source:endoscapes"])


def test_a_changed_mask_changes_the_cases_key(all_three, tmp_path, inventory):
    mask(tmp_path / "endoscapes/semseg/4_750.png", [6])
    changed = inventory(tmp_path, sources=PRESET["data"]["sources"]).catalog
    assert [case for case in changed.cases if changed.key(case) != all_three.catalog.key(case)] == ["endoscapes_004"]


@pytest.mark.parametrize(
    "sets", [each for count in (1, 2) for each in combinations((m2cai16, endoscapes, roboflow), count)]
)
def test_the_preset_works_with_any_of_its_sets(tmp_path, inventory, sets):
    for make in sets:
        make(tmp_path)
    parts = parts_of(inventory(tmp_path, sources=PRESET["data"]["sources"]), **PRESET["holdout"])
    assert all(parts.values())
    assert sets == (roboflow,) or not any(case.startswith("video") for case in parts["test"])


def source(folder, site, labels=("boxes",)):
    return {"folder": folder, "format": "yolo", "site": site, "terms": "", "labels": labels}


def test_a_site_is_held_out_and_equal_names_are_one_operation_only_within_a_site(tmp_path, inventory):
    for folder, cases in (("north", "abc"), ("north2", "a"), ("south", "ad")):
        for case in cases:
            yolo_picture(tmp_path / folder, f"{case}_25")
    mask(tmp_path / "north2/masks/a_25.png", [0, 255])
    write(tmp_path / "south/intervals.csv", "case,start_s,end_s,kind\na,5,6,excluded")
    sources = {
        "n1": source("north", "north"),
        "n2": source("north2", "north", ["masks"]),
        "s": source("south", "south"),
    }
    found = inventory(tmp_path, sources=sources)
    by_name = {entry.name: entry for entry in found.catalog.cases.values()}
    assert by_name["n1/a"].operation == by_name["n2/a"].operation != by_name["s/a"].operation
    assert [name for name, entry in by_name.items() if entry.excluded_s] == ["s/a"]
    assert {found.catalog.cases[case].name for case in parts_of(found, test=["site:south"])["test"]} == {"s/a", "d"}
    assert [masks[25].read()[0, :2].tolist() for masks in found.catalog.masks(tmp_path).values()] == [[0, 1]]


def test_the_users_own_names_and_groups_decide_the_holdout(tmp_path, inventory):
    for number in range(8):
        yolo_picture(tmp_path, f"op{number}_25")
    write(tmp_path / "cases.csv", "case,surgeon\n" + "\n".join(f"op{number},s{number // 2}" for number in range(8)))
    found = inventory(tmp_path, group_by="surgeon")
    parts = {
        part: sorted(found.catalog.cases[case].name for case in cases)
        for part, cases in parts_of(found, test=["OP3"]).items()
    }
    assert parts["test"] == ["op2", "op3"] and len(parts["val"]) == 2
    assert int(parts["val"][0][2]) // 2 == int(parts["val"][1][2]) // 2


def test_a_source_that_is_not_there_is_named(tmp_path, inventory):
    yolo_picture(tmp_path / "north", "a_25")
    with pytest.raises(UserError, match="has no folder south"):
        inventory(tmp_path, sources={"n": source("north", "x"), "s": source("south", "x")})
    with pytest.raises(UserError, match="holds none of the folders m2cai16-tool-locations"):
        inventory(tmp_path, sources=PRESET["data"]["sources"])


class Labelled:
    """Ten frames of a hook in each case, and a bipolar in the `rare` ones."""

    def __init__(self, cases, rare=""):
        rows = [
            (case, frame, "bipolar" if case in rare and not frame else "hook") for case in cases for frame in range(10)
        ]
        self.boxes = pd.DataFrame(rows, columns=["case", "frame", "tool"])
        blank = {"digest": "", "synthetic": False, "files": [], "stills": [], "start_s": 0, "excluded_s": ()}
        self.labelled = Catalog(stills_fps=25, cases={case: Entry(name=case, **blank) for case in cases})


def test_named_cases_and_shares():
    parts = parts_of(Labelled("abcdefghij"), test=["a"])
    assert parts["test"] == ["a"] and (len(parts["train"]), len(parts["val"])) == (7, 2)


@pytest.mark.parametrize("seed", range(10))
def test_a_rare_tool_is_in_training_and_in_test(seed):
    parts = parts_of(Labelled("abcdefghij", rare="cfh"), seed=seed)
    assert set(parts["train"]) & set("cfh") and set(parts["test"]) & set("cfh")


def test_folds_test_every_operation_once_and_the_papers_split_mixes_them():
    found = Labelled("abcdefghij")
    tested = [case for fold in (1, 2, 3, 4) for case in parts_of(found, f"fold_{fold}_of_4")["test"]]
    assert sorted(tested) == list("abcdefghij")
    by_frame = frame_parts(found.boxes, 0)
    assert by_frame.value_counts().to_dict() == {"train": 70, "val": 15, "test": 15}
    assert by_frame.groupby(found.boxes["case"]).nunique().max() > 1


@pytest.mark.parametrize(
    ("cases", "val", "message"),
    [("abc", ["a"], "twice"), ("abc", ["z"], "names z"), ("abc", ["site:x"], "names site:x"), ("ab", 0.2, "too few")],
)
def test_impossible_holdouts_are_refused(cases, val, message):
    with pytest.raises(UserError, match=message):
        parts_of(Labelled(cases), val=val, test=["a"])


@pytest.fixture
def server(monkeypatch):
    """Serves `server.content` on the loopback address, in ranges if `server.ranges`, and counts the bytes sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")) if self.server.ranges else None
            body = self.server.content[int(wanted[1]) : int(wanted[2]) + 1] if wanted else self.server.content
            self.send_response(404 if self.path != "/set.zip" else 206 if wanted else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            body = self.do_HEAD()
            self.server.sent += len(body)
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.ranges = True
        server.sent = 0
        server.handle_error = lambda *arguments: None  # The client hangs up on an answer that is too long.
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("endoscapes/train_seg/4_750.jpg", "picture")
            archive.writestr("endoscapes/train/4_25.jpg", bytes(20_000_000))
            archive.writestr("endoscapes/val/9_750.jpg", "linked")
            link = zipfile.ZipInfo("endoscapes/val_seg/9_750.jpg")
            link.external_attr = 0o120777 << 16
            archive.writestr(link, "../val/9_750.jpg")
            archive.writestr("../../semseg/4_750.png", "mask", zipfile.ZIP_DEFLATED)
        server.content = content.getvalue()
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def archive_on(server, name="set.zip"):
    return ArchiveParams(
        **PRESET["download"]["instruments"][1] | {"archive": f"http://127.0.0.1:{server.server_port}/{name}"}
    )


def test_only_the_needed_members_of_an_archive_are_fetched(server, tmp_path):
    download([archive_on(server)], tmp_path / "sets")
    assert {path.relative_to(tmp_path).as_posix(): path.read_text() for path in tmp_path.rglob("*.*")} == {
        "sets/endoscapes/train_seg/4_750.jpg": "picture",
        "sets/endoscapes/val_seg/9_750.jpg": "linked",
        "sets/endoscapes/semseg/4_750.png": "mask",
    }
    assert server.sent < len(server.content) / 20


@pytest.mark.parametrize("fault", ["absent", "no ranges", "damaged"])
def test_a_failed_fetch_says_what_to_do_and_leaves_nothing(server, tmp_path, fault):
    server.ranges = fault != "no ranges"
    if fault == "damaged":
        server.content = server.content.replace(b"picture", b"pixture")
    with pytest.raises(UserError, match="--data FOLDER"):
        download(archive_on(server, "other.zip" if fault == "absent" else "set.zip"), tmp_path / "set")
    assert not list(tmp_path.iterdir())
