"""What `lapbench check` says, and what a study remembers of its recordings."""

import shutil

import pytest

from lapbench import UserError
from lapbench.core.files import digest, digest_files
from lapbench.data.register import Register
from lapbench.study.keys import refuse_unknown_keys
from tests.data.files import film, without_tags, write
from tests.imports import ROOT


def set_param(study, old, new):
    params = study / "params.yaml"
    assert old in params.read_text()
    params.write_text(params.read_text().replace(old, new, 1))


def test_check_says_what_it_understood_and_lists_every_problem(cli, tmp_path):
    for name in ("a", "b_part1", "b_part2"):
        film(tmp_path / f"ward/{name}.mp4")
    write(tmp_path / "ward/empty.mp4", "")
    write(tmp_path / "ward/consent.pdf", "")
    write(tmp_path / "ward/grades.csv", "Video,Parkland Anna,Parkland confidence\na,1,3\nb,9,3\nc,2,3\nd,2-3,1")
    write(tmp_path / "ward/intervals.csv", "case,start_s,end_s,kind\nb,1,60,excluded")
    cli("init", "study", "--data", "ward")
    status, _, said = cli("check", "study")
    assert status == 2
    for expected in (
        "b: b_part1.mp4 + b_part2.mp4, 2.0 s; called case_",
        "the column Video names the cases",
        "Parkland Anna holds parkland grades by one rater",
        "columns (Parkland confidence)",
        "(consent.pdf)",
        "grade 9 is not on the parkland scale",
        "'2-3' is not a number",
        "no video or stills are named c",
        "empty.mp4: cannot be read",
        "the video ends at 2 s",
    ):
        assert expected in said


def test_a_study_that_would_run_nothing_is_a_problem(cli, tmp_path):
    film(tmp_path / "ward/a.mp4")
    cli("init", "study", "--data", "ward")
    status, out, said = cli("check", "study")
    assert status == 2 and "would run nothing" in said and "No problems" not in out


def test_the_paper_preset_finds_the_boxes_of_m2cai16(cli, real_data):
    cli("init", "study", "--preset", "paper", "--data", real_data / "m2cai16-tool-locations")
    status, out, _ = cli("check", "study")
    assert status == 0 and "8 with boxes" in out


def test_a_key_that_nothing_reads_is_refused(tmp_path):
    for name in ("params.yaml", "dvc.yaml"):
        shutil.copyfile(ROOT / name, tmp_path / name)
    refuse_unknown_keys(tmp_path)
    set_param(tmp_path, "\nseeds:", "\nseed: 3\nseeds:")
    with pytest.raises(UserError, match=r"unknown key seed \(did you mean seeds"):
        refuse_unknown_keys(tmp_path)
    write(tmp_path / "dvc.yaml", "stages:\n  mine: {cmd: echo, params: [seed]}")
    refuse_unknown_keys(tmp_path)


@pytest.fixture
def ward(tmp_path):
    for name in "abc":
        film(tmp_path / f"ward/{name}.mp4", title="A patient's name")
    return tmp_path / "ward"


def keys(found):
    return {entry.name: (case, entry.split_key) for case, entry in found.catalog.cases.items()}


def test_a_first_key_is_the_hash_of_the_files_as_in_stored_ledgers(ward, inventory):
    released = digest([], digest_files([ward / "a.mp4"]))
    assert keys(inventory(ward, tools=None))["a"] == (f"case_{released[:10]}", released[:12])


def test_a_case_keeps_its_keys_when_its_video_is_saved_again(ward, inventory, tmp_path):
    files = tmp_path / "shared.json", tmp_path / "private.json"
    register = Register()
    before = inventory(ward, tools=None, register=register)
    register.save(*files)
    without_tags(ward / "a.mp4")
    film(ward / "b.mp4", 20)
    after = inventory(ward, tools=None, register=Register.load(*files))
    assert keys(after) == keys(before)
    changed = {
        entry.name for case, entry in after.catalog.cases.items() if after.catalog.key(case) != before.catalog.key(case)
    }
    assert changed == {"a", "b"}
    files[1].unlink()  # As in a clone, which has the pictures' hashes and no names.
    assert keys(inventory(ward, tools=None, register=Register.load(*files)))["a"] == keys(before)["a"]


def test_a_renamed_video_keeps_its_keys_and_a_new_one_under_its_name_does_not_take_them(ward, inventory):
    register = Register()
    before = keys(inventory(ward, tools=None, register=register))
    (ward / "a.mp4").rename(ward / "z.mp4")
    film(ward / "a.mp4", 20)
    after = keys(inventory(ward, tools=None, register=register))
    assert after["z"] == before["a"] and after["a"] not in before.values()


def test_a_copy_with_other_tags_is_the_same_recording(ward, inventory):
    without_tags(shutil.copyfile(ward / "a.mp4", ward / "anonymous.mp4"))
    with pytest.raises(UserError, match="anonymous is the same recording as"):
        inventory(ward, tools=None)
