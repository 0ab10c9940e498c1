"""Prints the QWK of the learned methods, and the evidence model's paired differences from them, for some studies.

python benchmarks/difficulty_target.py STUDY...
"""

import sys
from pathlib import Path

from lapbench.core.files import read_json
from lapbench.report.grade_names import main_design

SCORED = ("gl_sca", "matched", "evidence", "linear", "max_pool", "oracle")
COMPARED = ("gl_sca", "matched", "max_pool")


def main(studies: list[Path]) -> None:
    print("| Study | Scale |", " | ".join([*SCORED, *(f"evidence − {name}" for name in COMPARED)]), "|")
    for study in studies:
        for path in sorted(study.glob("results/difficulty/*.json")):
            result = read_json(path)
            tested = result[main_design(result)]
            cells = [f"{tested['scores'][name]['qwk']:.2f}" if name in tested["scores"] else "" for name in SCORED]
            for difference in map(tested["evidence_minus"].get, COMPARED):
                ends = difference and difference["intervals"]["qwk"]
                cells.append(f"{difference['qwk']:+.2f} ({ends[0]:+.2f} to {ends[1]:+.2f})" if ends else "")
            print(f"| {study.name} | {path.stem} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
