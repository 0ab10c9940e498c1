"""Two regressions on summaries of what has been seen: ridge, which is a control, and a Gaussian process.

Each window has a fit of its own. It estimates a number, or a grade's rank, and its errors on left-out cases turn that
estimate into probabilities and an interval. Both choose their settings without validation cases, by leaving one case
out and by the marginal likelihood. So they are fitted on the training and validation cases together, and their
answer for any of these is the one that they give when it is left out.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import ndtr, softmax

from lapbench.core.params import Params
from lapbench.data.outcomes import Length, Number, cuts_of, grades_of
from lapbench.difficulty.folds import Estimate, Estimates, Fold, Splits
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.settings import ModelCard, RegressionParams
from lapbench.difficulty.variables import Variable, describe, standardise

Kind = Literal["ridge", "gaussian_process"]
SUMMARIES_OF_A_SIGNAL = 3


class RegressionCard(ModelCard):
    regression: Kind
    params: RegressionParams
    variables: list[Variable]
    cuts: list[float]
    """Between the grades: in the outcome's unit, or in ranks."""
    unit: str | None
    """None if the outcome is no number."""
    log: bool


def summaries(clip: np.ndarray, frame_channels: int, per_window: int, recent_windows: int) -> np.ndarray:
    """(windows, columns) for one clip's tokens. Each row rests on its own and earlier windows only.

    The columns are the mean of each of the backbone's channels; then for each signal its mean, the mean of its
    running maximum (for a tool, the share of the time since it was first seen), and its recent mean. The first two
    are square-rooted, since the first seconds with a tool say more than later ones.
    """
    ends = np.arange(1, len(clip) // per_window + 1) * per_window

    def mean_between(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
        sums = np.pad(np.nancumsum(values, 0), ((1, 0), (0, 0)))
        counts = np.pad(np.cumsum(~np.isnan(values), 0), ((1, 0), (0, 0)))
        known = counts[ends] - counts[starts]
        return (sums[ends] - sums[starts]) / np.where(known, known, np.nan)

    def root(values: np.ndarray) -> np.ndarray:
        return np.sign(values) * np.sqrt(np.abs(values))

    signals = clip[:, 0, frame_channels:].astype(float)
    from_start = np.zeros_like(ends)
    columns = [
        mean_between(clip[..., :frame_channels].mean(1, dtype=float), from_start),
        root(mean_between(signals, from_start)),
        root(mean_between(np.fmax.accumulate(signals), from_start)),
        mean_between(signals, (ends - recent_windows * per_window).clip(0)),
    ]
    return np.column_stack(columns)


@dataclass(frozen=True)
class WindowFit:
    """A linear term, plus for the Gaussian process a weighted likeness to each training case."""

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    """(columns,)."""
    offset: np.ndarray
    anchors: np.ndarray
    """(cases, columns): the standardised training cases."""
    reaches: np.ndarray
    """(kernels,): the distance at which each kernel has fallen to 1/e."""
    anchor_weights: np.ndarray
    """(kernels, cases)."""
    errors: np.ndarray
    """(cases,): each training case's truth minus its estimate when it is left out."""

    def estimate(self, rows: np.ndarray) -> np.ndarray:
        """(cases,) for (cases, columns) summaries."""
        inputs = np.nan_to_num((rows - self.mean) * self.scale)
        likeness = np.exp(-cdist(inputs, self.anchors, "cityblock") / self.reaches[:, None, None])
        return inputs @ self.weights + self.offset + np.einsum("kca,ka->c", likeness, self.anchor_weights)


def _standardiser(rows: np.ndarray, blocks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The means and scales that give each block of columns (frames, activity, variables) the same total variance."""
    mean = np.nansum(rows, 0) / (~np.isnan(rows)).sum(0).clip(1)
    centred = np.nan_to_num(rows - mean)
    spread = np.hypot(centred.std(0), 0.1 * np.ptp(centred, axis=0))
    varies = spread > 1e-9
    block = np.repeat(range(len(blocks)), blocks)
    columns_in_block = np.bincount(block, varies)[block]
    return mean, 1 / np.where(varies, spread * np.sqrt(columns_in_block), np.inf)


def _fit_ridge(inputs: np.ndarray, truth: np.ndarray, params: RegressionParams) -> dict[str, np.ndarray]:
    from sklearn.linear_model import RidgeCV

    ridge = RidgeCV(params.penalties, scoring="neg_mean_squared_error", store_cv_results=True).fit(inputs, truth)
    return {
        "weights": ridge.coef_,
        "offset": np.array(ridge.intercept_),
        "anchors": inputs[:0],
        "reaches": np.zeros(0),
        "anchor_weights": np.zeros((0, 0)),
        "errors": truth - ridge.cv_results_[:, params.penalties.index(ridge.alpha_)],
    }


def _fit_gaussian_process(inputs: np.ndarray, truth: np.ndarray, params: RegressionParams) -> dict[str, np.ndarray]:
    """Averages over a linear and several exponential kernels, and over the noise, by their marginal likelihoods."""
    distances = cdist(inputs, inputs, "cityblock")
    reaches = np.array(params.length_scales) * (distances.mean() or 1)
    kernels = np.stack([inputs @ inputs.T, *(np.exp(-distances / reach) for reach in reaches)])
    centred = truth - truth.mean()
    # One decomposition of a kernel serves every noise. Adding 1 to it lets the mean be uncertain too.
    eigenvalues, vectors = np.linalg.eigh(kernels + 1)
    inverse = 1 / (eigenvalues[:, None] + np.array(params.penalties)[:, None])  # (kernels, noises, cases)
    duals = (inverse * (centred @ vectors)[:, None]) @ vectors.mT
    left_out_errors = duals / (inverse @ (vectors**2).mT)
    log_likelihood = 0.5 * np.log(inverse).sum(-1) - 0.5 * len(truth) * np.log(duals @ centred + 1e-12)
    shares = softmax(log_likelihood)[..., None]
    by_kernel = (shares * duals).sum(1)
    return {
        "weights": by_kernel[0] @ inputs,
        "offset": np.array(truth.mean() + by_kernel.sum()),
        "anchors": inputs,
        "reaches": reaches,
        "anchor_weights": by_kernel[1:],
        "errors": (shares * left_out_errors).sum((0, 1)),
    }


def half_width(errors: np.ndarray, coverage: float) -> float:
    """The size that a new case's error stays within with this probability, by the conformal rank of past errors.

    With too few errors for that probability it is the largest of them.
    """
    rank = min(ceil(coverage * (len(errors) + 1)), len(errors))
    return float(np.sort(np.abs(errors))[rank - 1])


@dataclass(frozen=True)
class Regression:
    """A trained regression, with all that is needed to use it again."""

    card: RegressionCard
    fits: Sequence[WindowFit]

    def answers(self, centres: np.ndarray) -> Estimates:
        """The probabilities and, for a number, `estimate`, `low` and `high`, around (cases, windows) estimates."""
        card = self.card
        fits = self.fits[: centres.shape[1]]
        spread = np.array([np.sqrt(np.mean(fit.errors**2)) + 1e-9 for fit in fits])
        edges = np.array([-np.inf, *(np.log(card.cuts) if card.log else card.cuts), np.inf])
        probabilities = np.diff(ndtr((edges - centres[..., None]) / spread[:, None]))
        # The normal curve's tails promise more than so few cases can show, so one case's weight is spread evenly.
        cases = len(fits[0].errors)
        probabilities = (cases * probabilities + 1 / len(card.grades)) / (cases + 1)
        if card.unit is None:
            return Estimates(probabilities, {})
        reach = np.array([half_width(fit.errors, card.params.coverage) for fit in fits])
        columns = {"estimate": centres, "low": centres - reach, "high": centres + reach}
        if card.log:
            columns = {name: np.exp(values) for name, values in columns.items()}
        columns["estimate_grade"] = grades_of(columns["estimate"], np.array(card.cuts))
        return Estimates(probabilities, columns)

    def centres(self, rows: np.ndarray) -> np.ndarray:
        """(cases, windows) estimates, on the scale that is modelled, from (cases, windows, columns)."""
        return np.stack([self.fits[window].estimate(rows[:, window]) for window in range(rows.shape[1])], axis=1)

    def predict(self, clip: np.ndarray, variables: np.ndarray) -> Estimates:
        """The answers for each whole window of one clip's tokens, as those of one case."""
        card = self.card
        rows = summaries(clip, card.frame_channels, card.frames.per_window, card.params.recent_windows)
        return self.answers(self.centres(_with_variables(rows[None], variables[None])))

    def save(self, path: Path) -> None:
        import torch

        from lapbench.nets.weights import write_checkpoint

        fits = [{name: torch.tensor(values) for name, values in vars(fit).items()} for fit in self.fits]
        write_checkpoint(path, {"card": self.card.model_dump(), "fits": fits})

    @classmethod
    def from_checkpoint(cls, path: Path, checkpoint: dict[str, Any]) -> "Regression":
        """From what `save` wrote to `path`."""
        fits = [WindowFit(**{name: values.numpy() for name, values in fit.items()}) for fit in checkpoint["fits"]]
        return cls(Params(path, checkpoint).read("card", RegressionCard), fits)


def _with_variables(rows: np.ndarray, variables: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, np.repeat(variables[:, None], rows.shape[1], axis=1)], axis=-1)


class RegressionStudy:
    """One scale's cases, summarised once for all folds."""

    def __init__(
        self,
        splits: Splits,
        footage: Footage,
        variables: pd.DataFrame,
        number: Number | Length | None,
        params: RegressionParams,
    ) -> None:
        self.splits = splits
        self.footage = footage
        self.variables = variables
        self.number = number
        self.params = params
        shape = (footage.frame_channels, footage.frames.per_window, params.recent_windows)
        self.summaries: Mapping[str, np.ndarray] = {
            case: summaries(footage.clips([case])[0], *shape) for case in splits.truth
        }

    def _rows(self, cases: Sequence[str], variables: list[Variable]) -> np.ndarray:
        rows = np.stack([self.summaries[case] for case in cases])
        return _with_variables(rows, standardise(variables, self.variables.loc[list(cases)]))

    def _card(self, kind: Kind, fold: Fold) -> RegressionCard:
        number = self.number
        cuts = np.arange(len(self.splits.grades) - 1) + 0.5
        if number and self.splits.values is not None:
            cuts = cuts_of(self.splits.values[fold.cases["train"]], number.classes)
        return RegressionCard(
            **self.footage.for_card,
            grades=self.splits.grades,
            regression=kind,
            params=self.params,
            variables=describe(self.variables.loc[fold.cases["train"]]),
            cuts=cuts.tolist(),
            unit=number.unit if number else None,
            log=number.log if number else False,
        )

    def fit(self, kind: Kind, fold: Fold) -> tuple[Regression, Estimate]:
        """The model of one fold, and a function that gives its answers for any of the study's cases."""
        card = self._card(kind, fold)
        known = fold.cases["train"] + fold.cases["val"]
        truth = np.concatenate([fold.ranks["train"], fold.ranks["val"]]).astype(float)
        if self.splits.values is not None:
            values = self.splits.values[known].to_numpy()
            truth = np.log(values) if card.log else values
        blocks = (card.frame_channels, SUMMARIES_OF_A_SIGNAL * len(card.signals), len(card.variables))
        method = _fit_ridge if kind == "ridge" else _fit_gaussian_process
        fits = []
        for rows in self._rows(known, card.variables).swapaxes(0, 1):
            mean, scale = _standardiser(rows, blocks)
            fits.append(WindowFit(mean, scale, **method(np.nan_to_num((rows - mean) * scale), truth, self.params)))
        model = Regression(card, fits)
        left_out = dict(zip(known, truth[:, None] - np.column_stack([fit.errors for fit in fits]), strict=True))

        def estimate(cases: Sequence[str]) -> Estimates:
            centres = model.centres(self._rows(cases, card.variables))
            return model.answers(np.stack([left_out.get(case, row) for case, row in zip(cases, centres, strict=True)]))

        return model, estimate

    def trainer(self, kind: Kind) -> Callable[[Fold, int], Estimate]:
        """For `Splits.run`. Neither regression has a use for the seed."""
        return lambda fold, _: self.fit(kind, fold)[1]
