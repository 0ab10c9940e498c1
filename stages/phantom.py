"""Simulates the built-in study."""

from lapbench.phantom.generate import generate
from lapbench.phantom.operation import PhantomParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, name: str) -> None:
    generate(stage.read("phantom", PhantomParams), paths.phantom(name), stage.run)


if __name__ == "__main__":
    run(main)
