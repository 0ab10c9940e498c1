"""dvc.yaml against the code and the params."""

import ast
import re

import pytest

from lapbench.core.params import load_yaml
from tests.imports import ROOT, closure, holds_code

GRAPH = load_yaml(ROOT / "dvc.yaml")["stages"]
STAGES = {name: entry.get("do", entry) for name, entry in GRAPH.items()}
# Names that stand for one item of a list, in dvc.yaml and in a script's f-string.
ITEM = re.compile(r"\$?\{[\w.]+\}")


@pytest.mark.parametrize("name", STAGES)
def test_deps_are_the_code_that_a_stage_imports(name):
    deps = [ROOT / dep for dep in STAGES[name]["deps"] if dep.startswith(("src/", "stages/"))]
    assert all(dep.exists() for dep in deps)
    # `core` is small, and is named as a whole.
    core = set((ROOT / "src/lapbench/core").glob("*.py"))
    assert ROOT / "src/lapbench/core" in deps
    declared = {file for dep in deps for file in (dep.rglob("*.py") if dep.is_dir() else [dep]) if file.suffix == ".py"}
    assert set(filter(holds_code, declared)) - core == closure(f"stages.{name}") - core


@pytest.mark.parametrize("name", STAGES)
def test_params_are_those_that_a_stage_reads(name):
    read = {
        ast.unparse(node.args[0]).lstrip("f").strip("'")
        for script in closure(f"stages.{name}")
        if script.parent.name == "stages"
        for node in ast.walk(ast.parse(script.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "stage.read"
    }
    assert {ITEM.sub("*", key) for key in read} == {ITEM.sub("*", key) for key in STAGES[name].get("params", [])}


def leaves(values, prefix=""):
    for key, value in values.items():
        yield from leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}"]


def test_every_setting_but_run_is_tracked(params):
    keys = [ITEM.sub(r"\\w+", key) for stage in STAGES.values() for key in stage.get("params", [])]
    keys += [entry["foreach"][2:-1] for entry in GRAPH.values() if "foreach" in entry]
    untracked = {leaf for leaf in leaves(params.values) if not any(re.match(rf"{key}(\.|$)", leaf) for key in keys)}
    assert untracked == {"format", *leaves({"run": params.values["run"]})}


@pytest.mark.parametrize(
    ("package", "allowed"),
    [
        ("video", "core"),
        ("data", "core"),
        ("report", "core data"),
        ("difficulty", "core data video nets"),
        ("detection", "core data video nets"),
        ("tracking", "core data video nets"),
        ("motion", "core data video"),
    ],
)
def test_packages_import_only_what_lies_below_them(package, allowed):
    modules = (ROOT / "src/lapbench" / package).glob("*.py")
    reached = {path.parent.name for module in modules for path in closure(f"lapbench.{package}.{module.stem}")}
    assert reached <= {"lapbench", package, *allowed.split()}
