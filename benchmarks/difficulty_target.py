"""Prints how the evidence model compares with GL-SCA and the oracle in cross-validated phantom studies.

python benchmarks/difficulty_target.py STUDY...
"""

import sys
from pathlib import Path

from lapbench.core.files import read_json


def main(studies: list[Path]) -> None:
    print("| Study | Scale | QWK: GL-SCA, evidence, oracle | Gap closed | QWK past halfway | Settle | Log loss |")
    for study in studies:
        for path in sorted(study.glob("results/difficulty/*.json")):
            cv = read_json(path)["cv"]
            scores, past = cv["scores"], cv["gap"]["past_halfway"]
            rows = {"qwk": ["oracle"], "settle": [], "log_loss": ["frequencies"]}
            qwk, settle, loss = (
                ", ".join(f"{scores[method][name]:.2f}" for method in ["gl_sca", "evidence", *more])
                for name, more in rows.items()
            )
            halfway = "{:+.2f} ({:+.2f} to {:+.2f})".format(past["qwk"], *past["intervals"]["qwk"])
            print(f"| {study.name} | {path.stem} | {qwk} | {cv['gap']['closed']:.0%} | {halfway} | {settle} | {loss} |")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
