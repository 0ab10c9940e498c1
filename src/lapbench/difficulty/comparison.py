"""Every row of one scale's tables: the raters, the controls, and whatever methods left predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lapbench.core.files import read_json
from lapbench.difficulty.controls import blind_controls, human_scores
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.predictions import Predictions, read_predictions
from lapbench.difficulty.summary import Runs, contrast, summarise

TIMELINES = 40


def _timeline(run: Predictions) -> dict[str, Any]:
    order = np.argsort(run.truth, kind="stable")
    shown = order[np.unique(np.linspace(0, len(order) - 1, TIMELINES).round().astype(int))]
    grades = np.array(run.grades)
    named = grades[run.probabilities[shown].argmax(-1)]
    return {
        "cases": [run.cases[at] for at in shown],
        "truth": grades[run.truth[shown]].tolist(),
        "named": named.tolist(),
    }


@dataclass(frozen=True)
class Comparison:
    splits: Splits
    ratings: pd.DataFrame
    entries: Mapping[str, Path]
    """Each method's folder of predictions."""
    headline: str
    """The method that the others are held against."""
    tau: float

    def _design(self, design: str, about: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        runs: dict[str, Runs] = {
            name: read_predictions(path)[self.splits.scale]
            for name, folder in self.entries.items()
            if (path := folder / f"{design}.csv").exists()
        }
        terms = {name: (own, about[name].get("tau", self.tau)) for name, own in runs.items()}
        like, single = runs[self.headline][0], self.splits.folds[0]
        blind = blind_controls(like, like.truth if design == "cv" else single.ranks["train"], self.tau)
        votes = pd.DataFrame({"case": like.cases, "grade": [self.splits.truth[case] for case in like.cases]})
        scores = human_scores(self.ratings, votes) | blind | {name: summarise(*term) for name, term in terms.items()}
        result: dict[str, Any] = {"cases": len(like.cases), "scores": scores}
        if design == "val":
            return result
        result["timelines"] = {name: _timeline(own[0]) for name, own in runs.items()}
        result["differences"] = {
            name: contrast([(1, *term), (-1, *terms[self.headline])])
            for name, term in terms.items()
            if name != self.headline
        }
        if {"oracle", "evidence"} <= set(terms):
            ours, oracle = (result["differences"][name]["qwk"] for name in ("evidence", "oracle"))
            halfway = contrast([(1, *terms["evidence"]), (-0.5, *terms[self.headline]), (-0.5, *terms["oracle"])])
            result["gap"] = {"closed": ours / oracle if oracle and oracle > 0 else None, "past_halfway": halfway}
        return result

    def run(self) -> dict[str, Any]:
        about = {name: read_json(folder / "about.json") for name, folder in self.entries.items()}
        single, repeats = self.splits.table.query("repeat == 0"), int(self.splits.table["repeat"].max())
        result: dict[str, Any] = {
            "headline": self.headline,
            "about": about,
            "counts": single.groupby(["grade", "part"]).size().rename("cases").reset_index().to_dict("records"),
            "no_majority": int((~single["majority"]).sum()),
            "shuffled": "shuffled" in single,
            "repeats": repeats,
            "folds": int(self.splits.table["fold"].max()),
        }
        result |= {design: self._design(design, about) for design in ("val", "test", "cv")[: 3 if repeats else 2]}
        return result | {
            "best": min(("evidence", self.headline), key=lambda name: result["val"]["scores"][name]["log_loss"])
        }
