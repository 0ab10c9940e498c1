"""Makes a study: a Git and DVC folder that holds its own copy of the pipeline and the code."""

from pathlib import Path

from lapbench.core.errors import UserError
from lapbench.core.files import atomic, write_text
from lapbench.study import paths
from lapbench.study.editing import change_params as change_params
from lapbench.study.presets import Layer, preset_layers
from lapbench.study.repository import STARTED, commit, git, installed_files
from lapbench.study.stage import dvc_config
from lapbench.study.template import TEMPLATE
from lapbench.study.upgrade import upgrade_study

PLUGINS = "plugins/__init__.py"
# The folder's path stays out of Git, behind an alias in DVC's local settings.
OWN_DATA: Layer = {"phantoms": [], "downloads": [], "data": {"folder": "remote://data"}}


def configure(root: Path, data: Path | None = None) -> None:
    """Writes this machine's settings, which Git never sees."""
    # By default DVC lists the paths it has hashed in a folder that every user can read.
    private = root.resolve() / ".dvc" / "tmp" / "site"
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    with dvc_config(root).edit("local") as config:
        config["core"]["site_cache_dir"] = str(private)
        if data is not None:
            config["remote"]["data"] = {"url": str(data.resolve())}


def _ensure_identity(root: Path) -> None:
    """`dvc exp run` commits, and fails with no identity."""
    for key, value in (("user.name", "lapbench"), ("user.email", "lapbench@localhost")):
        if not git(root, "config", key, check=False).strip():
            git(root, "config", key, value)


def _start_study(root: Path, layers: list[Layer]) -> None:
    files = installed_files()
    files[paths.PARAMS.name] = change_params(TEMPLATE / paths.PARAMS, layers).encode()
    files[".dvc/config"] = (TEMPLATE / ".dvc/config").read_bytes()
    for name, content in files.items():
        with atomic(root / name) as partial:
            partial.write_bytes(content)
    git(root, "init", "--quiet")
    _ensure_identity(root)
    commit(root, files, STARTED)


def create_study(root: Path, preset: str, data: Path | None, upgrade: bool) -> None:
    """Makes a study in an empty folder or, with `upgrade`, renews the one that is there."""
    if data is not None:
        if not data.is_dir():
            raise UserError(f"{data}: no such data folder")
        if root.resolve().is_relative_to(data.resolve()):
            raise UserError(f"{root}: lies inside the data folder; make the study somewhere else")
    own_data = [OWN_DATA] if data else []
    if upgrade:
        if not ((root / paths.PARAMS).is_file() and (root / ".dvc").is_dir()):
            raise UserError(f"{root}: is not a study, so there is nothing to upgrade")
        _ensure_identity(root)
        upgrade_study(root, own_data)
    else:
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise UserError(f"{root}: already exists and is not empty; to refresh a study's code, add --upgrade")
        _start_study(root, preset_layers(preset, data) + own_data)
    if not (root / PLUGINS).exists():  # The stage that runs trackers depends on this folder.
        write_text(root / PLUGINS, '"""Other groups\' graders and trackers."""\n')
        commit(root, [PLUGINS], "Add the folder for plug-ins")
    configure(root, data)
