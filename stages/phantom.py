"""Simulates the built-in study."""

from pathlib import Path

from lapbench.phantom.generate import generate
from lapbench.phantom.operation import PhantomParams
from lapbench.study.stage import Stage, run


def main(stage: Stage, name: str) -> None:
    generate(stage.read("phantom", PhantomParams), Path("work/phantom", name), stage.run)


if __name__ == "__main__":
    run(main)
