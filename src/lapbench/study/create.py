"""Makes a study: a Git and DVC folder that holds its own copy of the pipeline and the code."""

import json
import shutil
import subprocess
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from lapbench.core.errors import UserError
from lapbench.core.files import read_text, write_text
from lapbench.core.params import load_yaml
from lapbench.study.presets import preset_layers
from lapbench.study.stage import dvc_config
from lapbench.study.template import PACKAGE, TEMPLATE, is_study

CODE = {
    "dvc.yaml": TEMPLATE / "dvc.yaml",
    "requirements.lock": TEMPLATE / "requirements.lock",
    "stages": TEMPLATE / "stages",
    "src/lapbench": PACKAGE,
    ".dvcignore": TEMPLATE / ".dvcignore",
    ".gitignore": TEMPLATE / ".gitignore",
}


def _git(root: Path, *arguments: str, check: bool = True) -> str:
    done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, text=True, check=False)
    if check and done.returncode:
        raise UserError(f"{root}: git failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout.strip()


def _commit(root: Path, paths: list[str], message: str) -> None:
    _git(root, "add", "--all", "--", *paths)
    if _git(root, "diff", "--cached", "--name-only", "--", *paths):
        _git(root, "commit", "--quiet", "--message", message, "--", *paths)


def _overlay(values: Any, changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and key in values:
            _overlay(values[key], value)
        else:
            if isinstance(values.get(key), list) and not values[key].fa.flow_style():
                values.ca.items.pop(key, None)  # DVC writes lists as blocks, and such a comment fits no other value.
            values[key] = YAML().load(json.dumps(value)) if isinstance(value, dict | list) else value  # On one line.


def change_params(source: Path, layers: list[dict[str, Any]]) -> str:
    """The text of `source` with the layers laid over it, and its comments kept."""
    yaml, text = YAML(), StringIO()
    yaml.width = 1000
    yaml.representer.add_representer(type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null"))
    values = yaml.load(read_text(source))
    for layer in layers:
        _overlay(values, layer)
    yaml.dump(values, text)
    return text.getvalue()


def _lacking(values: dict[str, Any]) -> dict[str, Any]:
    """The sections and settings that are newer than a study, with their defaults."""
    defaults = load_yaml(TEMPLATE / "params.yaml")
    return {
        key: {name: each for name, each in default.items() if name not in values[key]} if key in values else default
        for key, default in defaults.items()
        if key not in values or (isinstance(default, dict) and isinstance(values[key], dict))
    }


def configure(root: Path, data: Path | None = None) -> None:
    """Writes this machine's settings, which Git never sees."""
    # By default DVC lists the paths it has hashed in a folder that every user can read.
    private = root.resolve() / ".dvc" / "tmp" / "site"
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    with dvc_config(root).edit("local") as config:
        config["core"]["site_cache_dir"] = str(private)
        if data is not None:
            config["remote"]["data"] = {"url": str(data.resolve())}


def _copy_code(root: Path) -> None:
    for name, source in CODE.items():
        if source.is_dir():
            shutil.rmtree(root / name, ignore_errors=True)
            shutil.copytree(source, root / name, ignore=shutil.ignore_patterns("__pycache__", "template"))
        else:
            shutil.copyfile(source, root / name)


def create_study(root: Path, preset: str, data: Path | None, upgrade: bool) -> None:
    if data is not None:
        if not data.is_dir():
            raise UserError(f"{data}: no such data folder")
        if root.resolve().is_relative_to(data.resolve()):
            raise UserError(f"{root}: lies inside the data folder; make the study somewhere else")
    own_data = [{"phantoms": [], "downloads": [], "data": {"folder": "remote://data"}}] if data else []
    if upgrade:
        if not is_study(root):
            raise UserError(f"{root}: is not a study, so there is nothing to upgrade")
        if _git(root, "status", "--porcelain", "--", *CODE):
            raise UserError(f"{root}: the study's code has changes that an upgrade would overwrite; commit them first")
        params = change_params(root / "params.yaml", [_lacking(load_yaml(root / "params.yaml")), *own_data])
    else:
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise UserError(f"{root}: already exists and is not empty; to refresh a study's code, add --upgrade")
        params = change_params(TEMPLATE / "params.yaml", preset_layers(preset, data) + own_data)
        write_text(root / ".dvc" / "config", read_text(TEMPLATE / ".dvc" / "config"))
        _git(root, "init", "--quiet")
    # `dvc exp run` commits, and fails with no identity.
    for key, value in (("user.name", "lapbench"), ("user.email", "lapbench@localhost")):
        if not _git(root, "config", key, check=False):
            _git(root, "config", key, value)
    write_text(root / "params.yaml", params)
    if not PACKAGE.is_relative_to(root.resolve() / "src"):
        _copy_code(root)
    configure(root, data)
    if upgrade:
        _commit(root, list(CODE), "Upgrade lapbench")
    else:
        _commit(root, [*CODE, "params.yaml", ".dvc/config"], "Start a lapbench study")
