"""Where a study keeps its register of recordings."""

from pathlib import Path

from lapbench.core.files import digest
from lapbench.study import paths
from lapbench.study.stage import cache_folder


def register_files(root: Path, data: Path) -> tuple[Path, Path]:
    """The file for Git, beside the splits, and the private one, which lies where `lapbench prune` does not reach.

    Several studies can share a cache folder, so the private file is named after the `data` folder.
    """
    private = cache_folder(root).with_name("lapbench-names") / f"{digest(str(data.resolve()))[:16]}.json"
    return root / paths.split_ledger("_recordings"), private
