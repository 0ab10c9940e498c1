"""Every row of one scale's tables: the raters, the controls, and whatever methods left predictions."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lapbench.core.files import read_json
from lapbench.difficulty.binary import binary_scores
from lapbench.difficulty.controls import DRAWN, blind_runs, blind_scores
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.numbers import median_guesses, number_scores
from lapbench.difficulty.predictions import Predictions, read_predictions
from lapbench.difficulty.raters import human_scores
from lapbench.difficulty.settings import ScoreParams
from lapbench.difficulty.summary import Runs, best_tau, contrast, mean_es_at, qwk_by_window, summarise

TIMELINES = 40
LEARNED_CONTROLS = ("linear", "max_pool", "ridge")
# The methods whose checkpoints can grade a new recording, besides SurgPrOD's last variant.
KEPT = ("evidence", "matched", "gaussian_process")

Json = dict[str, Any]


def _timeline(run: Predictions) -> Json:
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
    """`run` gives the content of a scale's results file. A design is `val`, `test` or `cv`."""

    splits: Splits
    ratings: pd.DataFrame
    entries: Mapping[str, Path]
    """Each method's folder of predictions."""
    headline: str
    """The method that the others are held against."""
    params: ScoreParams

    @cached_property
    def about(self) -> dict[str, Json]:
        """What each method's stage says of it."""
        return {name: read_json(folder / "about.json") for name, folder in self.entries.items()}

    @cached_property
    def _validation_runs(self) -> dict[str, Runs]:
        runs = self._runs("val")
        return runs | self._blind(runs, "val")

    def _files(self, design: str) -> dict[str, Path]:
        files = {name: folder / f"{design}.csv" for name, folder in self.entries.items()}
        return {name: path for name, path in files.items() if path.exists()}

    def _runs(self, design: str) -> dict[str, Runs]:
        return {name: read_predictions(path)[self.splits.scale] for name, path in self._files(design).items()}

    def _blind(self, runs: Mapping[str, Runs], design: str) -> dict[str, Runs]:
        like = runs[self.headline][0]
        return blind_runs(like, like.truth if design == "cv" else self.splits.folds[0].ranks["train"])

    def _tau(self, method: str) -> float:
        return self.about[method].get("tau", self.params.tau)

    def _minus(self, runs: Mapping[str, Runs], first: str, second: str) -> Json:
        return contrast([(1, runs[first], self._tau(first)), (-1, runs[second], self._tau(second))])

    def _at_chosen_tau(self, runs: Mapping[str, Runs]) -> Json:
        """meanES at the τ that suits each method best on the validation cases of the single split."""
        scores = {}
        for name in set(runs) & set(self._validation_runs):
            tau = best_tau(self._validation_runs[name], self.params.tau_choices)
            scores[name] = mean_es_at(runs[name], tau, with_interval=name not in DRAWN)
        return dict(sorted(scores.items()))

    def _binary(self, design: str) -> Json:
        validation = self._files("cv_val" if design == "cv" else "val")
        scores = {}
        for name, path in self._files(design).items():
            thresholds_from = pd.read_csv(validation[name]) if name in validation else None
            scores[name] = list(map(asdict, binary_scores(pd.read_csv(path), thresholds_from, self.splits.grades[1])))
        return scores

    def _numbers(self, design: str, windows: int) -> Json:
        tables = {"median": median_guesses(self.splits, design, windows, self.about["ridge"]["coverage"])}
        tables |= {name: pd.read_csv(self._files(design)[name]) for name in ("ridge", "gaussian_process")}
        scores = {}
        for name, table in tables.items():
            ridge = None if name == "ridge" else tables["ridge"]
            scores[name] = list(map(asdict, number_scores(table, ridge, len(self.splits.grades))))
        return scores

    def _leader(self, runs: Mapping[str, Runs], scores: Json) -> Json:
        """The method with the highest QWK, held against the learned control with the highest."""

        def highest(names: list[str]) -> str:
            return max(names, key=lambda name: -2 if scores[name]["qwk"] is None else scores[name]["qwk"])

        method = highest([name for name in runs if name not in (*LEARNED_CONTROLS, "oracle")])
        control = highest([name for name in runs if name in LEARNED_CONTROLS])
        return {"method": method, "control": control, "minus_control": self._minus(runs, method, control)}

    def _design(self, design: str, is_main: bool) -> Json:
        runs = self._runs(design)
        like = runs[self.headline][0]
        blind = self._blind(runs, design)
        votes = pd.DataFrame({"case": like.cases, "grade": [self.splits.truth[case] for case in like.cases]})
        scores: Json = human_scores(self.ratings, votes) | blind_scores(blind, self.params.tau)
        scores |= {name: summarise(method_runs, self._tau(name)) for name, method_runs in runs.items()}
        result: Json = {"cases": len(like.cases), "scores": scores}
        if design == "val":
            return result
        result["timelines"] = {name: _timeline(method_runs[0]) for name, method_runs in runs.items()}
        result["differences"] = {name: self._minus(runs, name, self.headline) for name in runs if name != self.headline}
        result["evidence_minus"] = {name: self._minus(runs, "evidence", name) for name in runs if name != "evidence"}
        result["leader"] = self._leader(runs, scores)
        result["chosen_tau"] = self._at_chosen_tau(runs | blind)
        if is_main:
            result["qwk_by_window"] = {name: qwk_by_window([(1, method_runs)]) for name, method_runs in runs.items()}
            if "ridge" in runs:
                result["process_minus_ridge"] = qwk_by_window([(1, runs["gaussian_process"]), (-1, runs["ridge"])])
        if len(self.splits.grades) == 2:
            result["binary"] = self._binary(design)
        if self.splits.values is not None:
            result["numbers"] = self._numbers(design, like.probabilities.shape[1])
        return result

    def run(self) -> Json:
        """All scores, by design.

        `best` grades new cases. It has the lowest validation log loss or, for a number, is the model that estimates it.
        """
        single = self.splits.table.query("repeat == 0")
        repeats = int(self.splits.table["repeat"].max())
        result: Json = {
            "headline": self.headline,
            "about": self.about,
            "counts": single.groupby(["grade", "part"]).size().rename("cases").reset_index().to_dict("records"),
            "no_majority": int((~single["majority"]).sum()),
            "shuffled": "shuffled" in single,
            "repeats": repeats,
            "folds": int(self.splits.table["fold"].max()),
            "few_cases": self.params.few_cases,
        }
        designs = ["val", "test", "cv"] if repeats else ["val", "test"]
        for design in designs:
            result[design] = self._design(design, is_main=design == designs[-1])
        validation = result["val"]["scores"]
        candidates = [name for name in (*KEPT, self.headline) if name in validation]
        if self.splits.values is not None:
            candidates = ["gaussian_process"]
        result["best"] = min(candidates, key=lambda name: validation[name]["log_loss"])
        return result
