"""Writes the fingerprint of each stage's code, on which that stage depends."""

from pathlib import Path

from lapbench.core.errors import plain_exit
from lapbench.core.files import write_json
from lapbench.study import paths
from lapbench.study.fingerprints import SourceTree
from lapbench.study.keys import refuse_unknown_keys


def main() -> None:
    refuse_unknown_keys(Path())
    sources = SourceTree(Path())
    for script in sorted(Path("stages").glob("[!_.]*.py")):
        write_json(paths.fingerprint(script.stem), sources.fingerprint(f"stages.{script.stem}").model_dump())


if __name__ == "__main__":
    with plain_exit():
        main()
