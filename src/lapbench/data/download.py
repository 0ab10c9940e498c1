"""Fetching one folder of a public Git repository at a pinned commit."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

from pydantic import Field

from lapbench.core.errors import UserError
from lapbench.core.params import Section


class DownloadParams(Section):
    url: str
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    folder: str


def download(source: DownloadParams, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        for command in (
            ["init", "--quiet"],
            ["fetch", "--progress", "--depth=1", "--", source.url, source.commit],
            ["-c", "core.autocrlf=false", "checkout", source.commit, "--", source.folder],
        ):
            if subprocess.run(["git", "-C", scratch, *command], check=False).returncode:
                raise UserError(
                    f"{source.url}: {source.folder} cannot be fetched at commit {source.commit}. With a copy on this "
                    "machine, make the study with `lapbench init --data FOLDER`"
                )
        shutil.move(Path(scratch) / source.folder, out)
