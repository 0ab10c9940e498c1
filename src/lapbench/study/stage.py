"""Runs one stage of dvc.yaml with exactly the params that it declares there."""

import sys
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, overload

from lapbench.core.errors import UserError, plain_exit
from lapbench.core.files import Cache, digest, digest_files
from lapbench.core.params import Params, RunParams, load_yaml

T = TypeVar("T")

LIBRARIES = ("av", "timm", "torch", "ultralytics")


def dvc_config(root: Path) -> Any:
    from dvc.config import Config

    return Config(str(root.resolve() / ".dvc"))


def cache_folder(root: Path) -> Path:
    """Inside DVC's cache folder, which queued and temporary runs share with the workspace."""
    return Path(dvc_config(root)["cache"].get("dir", root / ".dvc/cache")) / "lapbench"


def data_folder(root: Path, params: Params) -> Path:
    """Where a study's data lies. `remote://NAME` is an alias in DVC's local config, which Git never sees."""
    folder = params.read("data.folder", str)
    if not folder.startswith("remote://"):
        if Path(folder).parts[:1] != ("work",):
            raise UserError(
                f"{params.path}: data.folder would put a path into Git. Set it to remote://data and run:\n"
                "  lapbench init . --upgrade --data FOLDER"
            )
        return root / folder
    remote = dvc_config(root)["remote"].get(folder.removeprefix("remote://"))
    if remote is None:
        raise UserError(f"{root}: the data folder is not set here; run `lapbench init . --upgrade --data FOLDER`")
    return Path(remote["url"])


class Stage:
    def __init__(self, name: str, arguments: list[str]) -> None:
        entry = load_yaml(Path("dvc.yaml"))["stages"][name]
        variables = [f"${{item.{axis}}}" for axis in entry["matrix"]] if "matrix" in entry else ["${item}"]
        self._entry = entry.get("do", entry)
        self._params = Params.load(Path("params.yaml"))
        self._declared: list[str] = self._entry.get("params", [])
        for variable, value in zip(variables, arguments, strict=False):
            self._declared = [key.replace(variable, value) for key in self._declared]

    @overload
    def read(self, key: str, kind: type[T]) -> T: ...
    @overload
    def read(self, key: str, kind: object) -> Any: ...
    def read(self, key: str, kind: Any) -> Any:
        if key not in self._declared:
            raise RuntimeError(f"dvc.yaml does not list {key} under this stage's params")
        return self._params.read(key, kind)

    @cached_property
    def run(self) -> RunParams:
        return self._params.read("run", RunParams)

    @cached_property
    def data_folder(self) -> Path:
        """Needs no declaring: stages notice the data's content, through the digests in the cases table."""
        return data_folder(Path(), self._params)

    @cached_property
    def cache(self) -> Cache:
        code = [Path(dep) for dep in self._entry["deps"] if dep.startswith(("src/", "stages/"))]
        files = sorted(file for dep in code for file in (dep.rglob("*.py") if dep.is_dir() else [dep]))
        return Cache(cache_folder(Path()), digest(digest_files(files), [version(name) for name in LIBRARIES]))


def run(main: Callable[..., None]) -> None:
    """Calls `main(stage, *arguments)` for the stage whose script is running."""
    with plain_exit():
        main(Stage(Path(sys.argv[0]).stem, sys.argv[1:]), *sys.argv[1:])
