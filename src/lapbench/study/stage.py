"""Runs one stage of dvc.yaml with exactly the params that it declares there."""

import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, overload

from lapbench.core.errors import UserError, plain_exit, some
from lapbench.core.files import Cache, digest, read_text
from lapbench.core.params import Params, RunParams, load_yaml
from lapbench.study import paths
from lapbench.study.fingerprints import Fingerprint

T = TypeVar("T")


def dvc_config(root: Path) -> Any:
    """A study's DVC settings, its local ones included."""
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
        entry = load_yaml(paths.GRAPH)["stages"][name]
        variables = [f"${{item.{axis}}}" for axis in entry["matrix"]] if "matrix" in entry else ["${item}"]
        self._fingerprint = Fingerprint.model_validate_json(read_text(paths.fingerprint(name)))
        changed = self._fingerprint.changed_libraries()
        if changed:
            raise UserError(
                f"the installed {some(changed)} is not the version that this study last ran with. To go on with it, "
                "run `dvc repro -f -s code` and then `dvc repro`, which redoes the stages that use it"
            )
        self._params = Params.load(paths.PARAMS)
        self._declared: list[str] = entry.get("do", entry).get("params", [])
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
        """Where the work is done. Only its precision needs declaring."""
        return self._params.read("run", RunParams)

    @cached_property
    def data_folder(self) -> Path:
        """Needs no declaring: stages notice the data's content, through the digests in the cases table."""
        return data_folder(Path(), self._params)

    @cached_property
    def cache(self) -> Cache:
        """For results that outlive this stage's outputs. It is keyed by the stage's fingerprint."""
        return Cache(cache_folder(Path()), digest(self._fingerprint))


def run(main: Callable[..., None]) -> None:
    """Calls `main(stage, *arguments)` for the stage whose script is running."""
    with plain_exit():
        main(Stage(Path(sys.argv[0]).stem, sys.argv[1:]), *sys.argv[1:])
