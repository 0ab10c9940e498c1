"""Upgrades to a later lapbench, which the tests make by changing the installed files as the upgrade sees them."""

import subprocess

import pytest

import lapbench
from lapbench import UserError
from lapbench.core.params import load_yaml
from lapbench.study import editing, upgrade
from lapbench.study.repository import installed_files


@pytest.fixture
def study(tmp_path):
    lapbench.init(tmp_path / "study")
    return tmp_path / "study"


def git(study, *arguments):
    return subprocess.check_output(["git", "-C", study, *arguments], text=True)


def edit(study, name, old, new):
    text = (study / name).read_text()
    assert old in text
    (study / name).write_text(text.replace(old, new, 1))


def commit(study):
    git(study, "add", "--all")
    git(study, "commit", "--message", "Mine")


def upgrade_to(study, monkeypatch, version):
    files = installed_files()
    files["stages/__init__.py"] += f"VERSION = {version}\n".encode()
    files["dvc.yaml"] = files["dvc.yaml"].replace(b"stages.report\n", f"stages.report --v{version}\n".encode())
    files[".gitignore"] += f"# {version}\n".encode()
    del files["stages/oracle.py"]
    monkeypatch.setattr(upgrade, "installed_files", lambda: files)
    lapbench.init(study, upgrade=True)


def test_the_users_stages_files_and_edits_outlive_two_upgrades(study, monkeypatch):
    (study / "stages/mine.py").write_text("print('mine')\n")
    (study / "stages/notes.txt").write_text("not in Git")
    edit(study, "stages/__init__.py", "One script", "My script")
    edit(study, "dvc.yaml", "\nplots:", "\n  mine:\n    cmd: python -m stages.mine\n\nplots:")
    edit(study, "dvc.yaml", "deps: [src, stages", "deps: [extra, src, stages")
    (study / ".gitignore").write_text((study / ".gitignore").read_text() + "!/README.md\n")
    commit(study)
    for version in (2, 3):
        upgrade_to(study, monkeypatch, version)
        stages = load_yaml(study / "dvc.yaml")["stages"]
        assert stages["mine"] == {"cmd": "python -m stages.mine"} and "extra" in stages["code"]["deps"]
        assert stages["report"]["cmd"].endswith(f"--v{version}")
        script = (study / "stages/__init__.py").read_text()
        assert "My script" in script and script.endswith(f"VERSION = {version}\n")
        assert (study / ".gitignore").read_text().endswith(f"# {version}\n!/README.md\n")
        assert (study / "stages/mine.py").exists() and (study / "stages/notes.txt").exists()
        assert not (study / "stages/oracle.py").exists() and git(study, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("name", "old"), [("dvc.yaml", "stages.report"), ("stages/oracle.py", "import"), ("stages/__init__.py", "sys.exit")]
)
def test_a_clash_stops_the_upgrade_before_it_changes_anything(study, monkeypatch, name, old):
    edit(study, name, old, "mine")
    edit(study, "params.yaml", "  folds:", "  # folds:")
    commit(study)
    before = git(study, "rev-parse", "HEAD")
    with pytest.raises(UserError, match=f"nothing was upgraded, since your changes to {name} clash"):
        upgrade_to(study, monkeypatch, 2)
    assert (git(study, "rev-parse", "HEAD"), git(study, "status", "--porcelain")) == (before, "")


def test_settings_are_filled_in_at_any_depth_and_the_users_choices_stay():
    defaults = editing.parse(
        "a:\n  b:\n    new: 1  # in seconds\n    old: 2\n"
        "tracker:\n  ports: {counts: {hook: 1, bag: 1}, gap: 3}\n"
        "detector:\n  vit: {blocks: 1, lr: 1}\n  yolo11n: {mosaic: 1, lr: 1, warmup: 2}\n"
    )
    values = editing.parse(
        "a:\n  b:\n    old: 5  # mine\n\n# Instruments\ntracker:\n  ports: {counts: {hook: 2}}\n"
        "detector:\n  yolo11m: {mosaic: 0, lr: 9}\n"
    )
    editing.fill_in(values, defaults)
    text = editing.dump(values)
    assert "    new: 1  # in seconds\n    old: 5  # mine\n\n# Instruments\n" in text
    assert editing.parse(text)["tracker"] == {"ports": {"counts": {"hook": 2}, "gap": 3}}
    assert editing.parse(text)["detector"]["yolo11m"] == {"mosaic": 0, "lr": 9, "warmup": 2}


def test_only_code_and_settings_of_a_study_can_reach_git(study):
    private = ["docs/patients.csv", "tests/a.mp4", "README.md", "plugins/cases.csv", "splits/a.csv", "src/x/a.xlsx"]
    for name in [*private, "stages/a.png", "reports/a.html", "plugins/mine/model.py", "splits/nassar.json"]:
        (study / name).parent.mkdir(exist_ok=True)
        (study / name).write_text("x")
    listed = git(study, "status", "--porcelain", "--untracked-files=all").split()[1::2]
    assert listed == ["plugins/mine/model.py", "splits/nassar.json"]
