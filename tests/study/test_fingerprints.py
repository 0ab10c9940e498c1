import shutil
from importlib.metadata import version

import pytest

from lapbench.study.fingerprints import SourceTree
from tests.imports import ROOT

STAGES = ["frames", "track", "report"]


@pytest.fixture
def changed_by(tmp_path):
    """The stages whose fingerprint changes when some files get some text added."""
    for folder in ("src", "stages"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))

    def fingerprints():
        sources = SourceTree(tmp_path)
        return {stage: sources.fingerprint(f"stages.{stage}") for stage in STAGES}

    def change(additions):
        before = fingerprints()
        for name, text in additions.items():
            with (tmp_path / name).open("a") as file:
                file.write(text)
        return [stage for stage, after in fingerprints().items() if after != before[stage]]

    return change


def test_comments_and_docstrings_change_no_fingerprint(changed_by):
    assert changed_by({"src/lapbench/core/files.py": '\n# A comment.\n"""A docstring."""\n'}) == []


def test_an_edit_changes_the_fingerprints_of_its_users(changed_by):
    assert changed_by({"src/lapbench/tracking/geometry.py": "\nEDITED = 1\n"}) == ["track"]
    assert changed_by({"src/lapbench/report/templates/page.html": "<!-- -->"}) == ["report"]


def test_a_new_import_is_followed(changed_by):
    changed_by({"stages/frames.py": "\nfrom ._mine import X\n", "stages/_mine.py": "X = 1\n"})
    assert changed_by({"stages/_mine.py": "X = 2\n"}) == ["frames"]


def test_a_library_counts_only_where_it_is_used():
    sources = SourceTree(ROOT)
    assert "boxmot" not in sources.fingerprint("stages.frames").libraries
    track = sources.fingerprint("stages.track")
    assert track.libraries["boxmot"] == version("boxmot") and track.changed_libraries() == []
    track.libraries["boxmot"] = "0.1"
    assert track.changed_libraries() == ["boxmot"]
