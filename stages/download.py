"""Fetches a public data set."""

from lapbench.data.download import Download, download
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, name: str) -> None:
    download(stage.read(f"download.{name}", Download), paths.download(name))


if __name__ == "__main__":
    run(main)
