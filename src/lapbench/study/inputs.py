"""Shows DVC the inputs that lie outside a study: weights files, and what is known of the data's hashes."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from lapbench.core.files import digest_files, write_text
from lapbench.nets.sources import is_remote, local_file


def link_weights(folder: Path, sources: Mapping[str, str | None]) -> None:
    """Fills `folder` with a link to each local weights file, by its setting's name. DVC hashes what a link leads to."""
    files = {name: local_file(source) for name, source in sources.items() if source and not is_remote(source)}
    shutil.rmtree(folder, ignore_errors=True)
    write_text(folder / "README", "Links to the local weights files that params.yaml names, if any.\n")
    for name, file in files.items():
        try:
            (folder / name).symlink_to(os.path.relpath(file.parent.resolve() / file.name, folder.resolve()))
        except OSError:  # This file system has no links.
            write_text(folder / name, digest_files([file]))


def borrow_hashes(data: Path, study: Path) -> None:
    """In the temporary copy in which an experiment runs, takes over the data's hashes from the `study` itself.

    DVC remembers hashes for each copy apart, and would read every video again. Files that the study has not hashed yet
    are hashed for it, so that the next experiment finds them.
    """
    from dvc.repo import Repo
    from dvc_data.hashfile.build import build

    with Repo(os.fspath(study)) as home, Repo() as here:
        folder = os.path.normpath(data)
        build(home.cache.local, folder, home.fs, "md5", ignore=home.dvcignore, dry_run=True)
        infos = {path: home.fs.info(path) for path in home.dvcignore.find(home.fs, folder)}
        known = home.state.get_many(list(infos), home.fs, infos)
        here.state.save_many([(path, found, infos[path]) for path, _, found in known if found], here.fs)
