"""The project's files that a module can run."""

from pathlib import Path

from lapbench.study.fingerprints import SourceTree

ROOT = Path(__file__).parents[1]
SOURCES = SourceTree(ROOT)


def closure(module):
    return {ROOT / path for path in SOURCES.modules(module)}
