"""dvc.yaml against the code and the params."""

import ast
import re

import pytest

from lapbench.core.params import load_yaml
from tests.imports import ROOT, closure

GRAPH = load_yaml(ROOT / "dvc.yaml")["stages"]
STAGES = {name: entry.get("do", entry) for name, entry in GRAPH.items()}
# Names that stand for one item of a list, in dvc.yaml and in a script's f-string.
ITEM = re.compile(r"\$?\{[\w.]+\}")


@pytest.mark.parametrize("name", sorted(set(STAGES) - {"code"}))
def test_a_stage_depends_on_its_own_fingerprint_and_names_no_source(name):
    code = [dep for dep in STAGES[name]["deps"] if dep.startswith(("src", "stages", "work/code"))]
    assert code == [f"work/code/{name}.json"]
    assert f"python -m stages.{name}" in STAGES[name]["cmd"] and (ROOT / "stages" / f"{name}.py").is_file()


@pytest.mark.parametrize("name", STAGES)
def test_params_are_those_that_a_stage_reads(name):
    read = {
        ast.unparse(node.args[0]).lstrip("f").strip("'")
        for script in closure(f"stages.{name}")
        if script.parent.name == "stages"
        for node in ast.walk(ast.parse(script.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "stage.read"
    }
    declared = set(STAGES[name].get("params", [])) - {"run.precision"}  # That one comes with `stage.run`.
    assert {ITEM.sub("*", key) for key in read} == {ITEM.sub("*", key) for key in declared}


def leaves(values, prefix=""):
    for key, value in values.items():
        yield from leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}"]


def test_every_setting_but_run_is_tracked(params):
    keys = [ITEM.sub(r"\\w+", key) for stage in STAGES.values() for key in stage.get("params", [])]
    keys += [entry["foreach"][2:-1] for entry in GRAPH.values() if "foreach" in entry]
    untracked = {leaf for leaf in leaves(params.values) if not any(re.match(rf"{key}(\.|$)", leaf) for key in keys)}
    free = {"format", *leaves({key: params.values[key] for key in ("run", "review")})}
    assert untracked == free - {"run.precision"}


@pytest.mark.parametrize(
    ("package", "allowed"),
    [
        ("core", ""),
        ("video", "core"),
        ("data", "core video"),
        ("scene", "core video"),
        ("report", "core video data"),
        ("difficulty", "core video data scene nets"),
        ("detection", "core video data scene nets"),
        ("tracking", "core video data scene nets"),
        ("motion", "core video data scene"),
    ],
)
def test_packages_import_only_what_lies_below_them(package, allowed):
    files = (path.relative_to(ROOT / "src") for path in (ROOT / "src/lapbench" / package).rglob("*.py"))
    reached = {path for file in files for path in closure(".".join(file.with_suffix("").parts))}
    packages = {path.relative_to(ROOT / "src/lapbench").parts[0] for path in reached}
    assert packages <= {"__init__.py", package, *allowed.split()}
