"""Fetches a public data set."""

from pathlib import Path

from lapbench.data.download import DownloadParams, download
from lapbench.study.stage import Stage, run


def main(stage: Stage, name: str) -> None:
    download(stage.read(f"download.{name}", DownloadParams), Path("work/download", name))


if __name__ == "__main__":
    run(main)
