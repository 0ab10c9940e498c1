"""Brings a study's pipeline and settings up to the installed lapbench, and keeps what the user has changed."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from lapbench.core.errors import UserError, some
from lapbench.core.files import atomic, write_text
from lapbench.core.progress import say
from lapbench.study import editing, paths
from lapbench.study.migration import migrate
from lapbench.study.repository import (
    SOURCES,
    UPGRADED,
    USERS_FILE,
    Files,
    commit,
    git,
    installed_files,
    last_written,
    original_files,
    tracked_files,
)
from lapbench.study.template import PACKAGE


class _Clash(Exception):
    """The user and the new lapbench have changed the same thing."""


def _merge_lines(original: bytes, users: bytes, new: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("users", users), ("original", original), ("new", new)):
            Path(folder, name).write_bytes(content)
        command = ["git", "merge-file", "--stdout", "users", "original", "new"]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode:
        raise _Clash
    return done.stdout


def _merge_values(original: Any, users: Any, new: Any) -> Any:
    """Key by key, and item by item where the user has only added items. None stands for an absent value."""
    if users in (original, new):
        return new
    if new == original:
        return users
    if all(isinstance(each, dict) for each in (original, users, new)):
        for key in dict.fromkeys([*new, *users]):
            merged = _merge_values(original.get(key), users.get(key), new.get(key))
            if merged is None:
                new.pop(key, None)
            else:
                new[key] = merged
        return new
    if all(isinstance(each, list) for each in (original, users, new)) and all(item in users for item in original):
        new.extend([item for item in users if item not in original and item not in new])
        return new
    raise _Clash


def _merge(name: str, original: bytes | None, users: bytes | None, new: bytes | None) -> bytes | None:
    """What a file should hold after the upgrade, or None if it should not be there."""
    if users is None or users in (original, new):
        return new
    if new == original:
        return users
    if original is None or new is None:
        raise _Clash
    if name == paths.GRAPH.name:
        try:
            return editing.dump(
                _merge_values(*(editing.parse(each.decode()) for each in (original, users, new)))
            ).encode()
        except (YAMLError, UnicodeDecodeError):
            raise _Clash from None
    if name.endswith("ignore") and set(original.splitlines()) <= set(users.splitlines()):
        known = {*original.splitlines(), *new.splitlines()}
        return new + b"".join(line + b"\n" for line in users.splitlines() if line not in known)
    return _merge_lines(original, users, new)


def _merged_files(root: Path, revision: str | None, original: Files, new: Files) -> Files:
    merged = {}
    clashes = []
    for name in sorted({*original, *new}):
        users = (root / name).read_bytes() if (root / name).is_file() else None
        try:
            content = _merge(name, original.get(name), users, new.get(name))
        except _Clash:
            clashes.append(name)
            continue
        if content is not None:
            merged[name] = content
    if clashes:
        undo = f"undo them (`git checkout {revision} -- FILE`, or `git rm` a new file)" if revision else "`git rm` them"
        raise UserError(
            f"{root}: nothing was upgraded, since your changes to {some(clashes)} clash with the new version. Keep a "
            f"copy, {undo}, commit, upgrade, and then make your changes again"
        )
    return merged


def _change_files(root: Path, names: set[str], wanted: Files) -> list[str]:
    """Makes the files of these names as `wanted` has them, and returns those that this changed."""
    changed = []
    for name in sorted(names):
        path = root / name
        if (path.read_bytes() if path.is_file() else None) == wanted.get(name):
            continue
        changed.append(name)
        if name in wanted:
            with atomic(path) as partial:
                partial.write_bytes(wanted[name])
        else:
            path.unlink()
    return changed


def _upgrade_code(root: Path) -> None:
    if git(root, "status", "--porcelain", "--", *SOURCES):
        raise UserError(f"{root}: the study's code has changes that are not in Git; commit them first")
    revision = last_written(root)
    original = original_files(root, revision) if revision else {}
    new = installed_files()
    if original == new:
        return
    merged = _merged_files(root, revision, original, new)
    names = {*original, *new}
    own_files = [f"{USERS_FILE}{name}" for name in tracked_files(root, "--", *SOURCES) if name not in names]
    # Two commits, so that the next upgrade can again tell lapbench's files from the user's changes.
    try:
        commit(root, _change_files(root, names, new), "\n".join([UPGRADED, "", *own_files]))
    finally:
        kept = _change_files(root, names, merged)
    if kept:
        commit(root, kept, "Keep this study's own changes")
        say(f"Your changes to {some(kept)} were kept.")
    unlisted = [name for name in tracked_files(root, "--cached", "--ignored", "--exclude-standard") if name not in new]
    if unlisted:
        say(
            f"Git holds {some(unlisted)}, which a study now keeps out. `git rm --cached FILE` stops that; earlier "
            "commits still hold the file."
        )


def upgrade_study(root: Path, changes: list[dict[str, Any]]) -> None:
    """Refuses before it changes anything. `changes` are laid over the params."""
    path = root / paths.PARAMS
    migration = migrate(path)
    for layer in changes:
        editing.overlay(migration.values, layer)
    is_committed = not git(root, "status", "--porcelain", "--", path.name)
    if not PACKAGE.is_relative_to(root.resolve() / "src"):
        _upgrade_code(root)
    if migration.added or migration.removed or changes:
        write_text(path, editing.dump(migration.values))
    if migration.added:
        say(f"{path}: added the new settings {some(migration.added)}.")
    if migration.removed:
        say(f"{path}: removed {some(migration.removed)}, which this version no longer uses.")
    if is_committed and (migration.added or migration.removed):
        commit(root, [path.name], "Bring the settings up to date")
