"""A study's Git repository, and the pipeline's files as lapbench puts them there."""

import subprocess
import tarfile
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

from lapbench.core.errors import UserError
from lapbench.study.template import PACKAGE, TEMPLATE

# Commits with these subjects hold the pipeline's files exactly as lapbench wrote them.
STARTED = "Start a lapbench study"
UPGRADED = "Upgrade lapbench"
# In their messages, this begins each line that names a file which the user has added among them.
USERS_FILE = "Own file: "

SOURCES = {
    "dvc.yaml": TEMPLATE / "dvc.yaml",
    "requirements.lock": TEMPLATE / "requirements.lock",
    "stages": TEMPLATE / "stages",
    "src/lapbench": PACKAGE,
    ".dvcignore": TEMPLATE / ".dvcignore",
    ".gitignore": PACKAGE / "study" / "study.gitignore",
}

Files = dict[str, bytes]
"""Contents, by the path from the study's folder."""


def git(root: Path, *arguments: str, check: bool = True) -> bytes:
    """The output of a Git command in `root`."""
    done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, check=False)
    if check and done.returncode:
        raise UserError(f"{root}: git failed: {(done.stderr or done.stdout).decode(errors='replace').strip()}")
    return done.stdout


def commit(root: Path, names: Iterable[str], message: str) -> None:
    """Commits these files, or their removal, and nothing else that the user has staged."""
    names = list(names)
    if names:
        git(root, "add", "--all", "--force", "--", *names)
        if git(root, "diff", "--cached", "--name-only", "--", *names):
            git(root, "commit", "--quiet", "--message", message, "--", *names)


def installed_files() -> Files:
    """The pipeline of the lapbench that is running."""
    files = {}
    for name, source in SOURCES.items():
        for path in sorted(source.rglob("*")) if source.is_dir() else [source]:
            inner = path.relative_to(source)
            is_stray = any(part in ("__pycache__", "template") or part.startswith(".") for part in inner.parts)
            if path.is_file() and not is_stray:
                files[Path(name, inner).as_posix()] = path.read_bytes()
    return files


def last_written(root: Path) -> str | None:
    """The commit in which lapbench last wrote the pipeline, unless the history has been rewritten."""
    log = git(root, "log", "--format=%h %s", check=False).decode(errors="replace")
    commits = (line.partition(" ") for line in log.splitlines())
    return next((name for name, _, subject in commits if subject in (STARTED, UPGRADED)), None)


def original_files(root: Path, revision: str) -> Files:
    """The pipeline as lapbench wrote it in that commit."""
    message = git(root, "log", "-1", "--format=%B", revision).decode(errors="replace")
    users = {line.removeprefix(USERS_FILE) for line in message.splitlines() if line.startswith(USERS_FILE)}
    files = {}
    with tarfile.open(fileobj=BytesIO(git(root, "archive", revision))) as archive:
        for member in archive:
            content = archive.extractfile(member) if member.isfile() and member.name not in users else None
            if content and any(Path(member.name).is_relative_to(name) for name in SOURCES):
                files[member.name] = content.read()
    return files


def tracked_files(root: Path, *arguments: str) -> list[str]:
    """What `git ls-files` lists with these arguments."""
    return git(root, "ls-files", "-z", *arguments).decode(errors="replace").split("\0")[:-1]
