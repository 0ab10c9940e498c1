"""Grades a new operation with trained models, whether it is whole or still going on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.data.activity import Activity, at_samples, with_signals
from lapbench.difficulty.backbone import encode, load_backbone, weights_digest, weights_of
from lapbench.difficulty.evidence import Accumulator
from lapbench.difficulty.footage import join_tokens
from lapbench.difficulty.grader import Grader
from lapbench.difficulty.regression import Regression
from lapbench.difficulty.settings import BackboneParams, FramesParams
from lapbench.difficulty.variables import standardise
from lapbench.nets.hardware import Hardware
from lapbench.nets.weights import read_checkpoint

Model = Grader | Accumulator | Regression


def load_model(path: Path) -> Model:
    """The model in a checkpoint, whose card says what kind it is."""
    checkpoint = read_checkpoint(path)
    card = checkpoint.get("card", {})
    if "regression" in card:
        return Regression.from_checkpoint(path, checkpoint)
    return (Grader if "snapshots" in card else Accumulator).from_checkpoint(path, checkpoint)


def _is_end_to_end(model: Model) -> bool:
    return isinstance(model, Grader) and model.card.end_to_end


def frozen_backbone_of(models: Mapping[str, Model], study: Path) -> BackboneParams | None:
    """The backbone whose tokens the models take. Refuses weights other than those that they were trained on."""
    frozen = {scale: model.card for scale, model in models.items() if not _is_end_to_end(model)}
    frozen = {scale: card for scale, card in frozen.items() if card.frame_channels}
    backbones = {card.backbone for card in frozen.values()}
    if len(backbones) > 1 or len({model.card.frames for model in models.values()}) > 1:
        raise UserError(f"{study}: its scales' models were trained on different frames; run `dvc repro` there")
    if not backbones:
        return None
    params = backbones.pop()
    if params.weights and (study / params.weights).is_file():
        params = params.model_copy(update={"weights": str(study / params.weights)})
    for scale, card in frozen.items():
        if card.backbone_digest not in (None, weights_digest(params)):
            raise UserError(
                f"{weights_of(params)}: is not the file of backbone weights that the {scale} model was trained on. "
                "Put that file back, or run `dvc repro` in the study"
            )
    return params


@dataclass(frozen=True)
class Answer:
    """One scale's answer at the end of one window."""

    scale: str
    window: int
    time_s: float
    """Where in the recording the window ends."""
    probabilities: dict[int, float]
    """By grade."""
    moments_s: list[float] | None = None
    """From the evidence model: the times in the recording that moved the severity most."""
    estimate: dict[str, float] | None = None
    """`estimate`, `low` and `high`, from a regression on an outcome that is a number."""

    @property
    def grade(self) -> int:
        """The likeliest."""
        return max(self.probabilities, key=self.probabilities.__getitem__)


class Operation:
    """What has been seen of one operation, and the models' answers to it.

    Frames are encoded in the same batches however often answers are asked for, so that the answers are the same too.
    """

    def __init__(
        self, models: Mapping[str, Model], backbone: BackboneParams | None, known: pd.DataFrame, hardware: Hardware
    ) -> None:
        """`known` is the case's row of variables."""
        self.models = models
        self.known = known
        self.hardware = hardware
        self.frames: FramesParams = next(iter(models.values())).card.frames
        self.count = 0
        self._backbone = load_backbone(backbone) if backbone else None
        self._keeps_images = any(map(_is_end_to_end, models.values()))
        self._images: list[np.ndarray] = []
        self._waiting: list[np.ndarray] = []
        self._tokens: list[np.ndarray] = []

    def warm_up(self) -> None:
        """Runs the backbone once, since its first batch is slow."""
        if self._backbone:
            encode(self._backbone, np.zeros((1, self.frames.size, self.frames.size, 3), np.uint8), self.hardware)

    def add(self, image: np.ndarray) -> None:
        """Takes the next sample, (size, size, 3) uint8."""
        self.count += 1
        if self._keeps_images:
            self._images.append(image)
        if self._backbone:
            self._waiting.append(image)
            if len(self._waiting) == self._backbone.batch:
                self._tokens.append(encode(self._backbone, np.stack(self._waiting), self.hardware))
                self._waiting.clear()

    def _frame_tokens(self) -> np.ndarray | None:
        if self._backbone is None or not self.count:
            return None
        unfinished = [encode(self._backbone, np.stack(self._waiting), self.hardware)] if self._waiting else []
        return np.concatenate([*self._tokens, *unfinished])

    def _answers_of(self, scale: str, clip: np.ndarray, first_window: int, start_s: float) -> list[Answer]:
        model = self.models[scale]
        windows = range(first_window, len(clip) // self.frames.per_window + 1)
        if not windows:
            return []
        moments_s = None
        numbers = {}
        if isinstance(model, Grader):
            probabilities = model.predict(clip, self.hardware, first_window)
        elif isinstance(model, Accumulator):
            probabilities = model.predict(clip, standardise(model.card.variables, self.known)[0])[first_window - 1 :]
            moments_s = model.moments(clip)
        else:
            estimates = model.predict(clip, standardise(model.card.variables, self.known)[0])
            probabilities = estimates.probabilities[0, first_window - 1 :]
            numbers = {name: values[0] for name, values in estimates.columns.items() if name != "estimate_grade"}
        return [
            Answer(
                scale=scale,
                window=window,
                time_s=start_s + window * self.frames.window_s,
                probabilities=dict(zip(model.card.grades, row.tolist(), strict=True)),
                moments_s=None if moments_s is None else [start_s + at for at in moments_s[window - 1]],
                estimate={name: float(values[window - 1]) for name, values in numbers.items()} or None,
            )
            for window, row in zip(windows, probabilities, strict=True)
        ]

    def answers(
        self, first_window: int, start_s: float, activity: Activity | None, excluded_s: Sequence[tuple[float, float]]
    ) -> list[Answer]:
        """Each scale's answers from `first_window` to the last window that the frames and the activity both fill."""
        frames = self.frames
        frame_tokens = self._frame_tokens()
        answers = []
        for scale, model in self.models.items():
            card = model.card
            count = self.count if card.frame_channels else frames.w_max * frames.per_window
            if not count:
                continue
            signals = np.zeros((count, 0), np.float16)
            if card.signals and activity:
                if set(card.signals).isdisjoint(activity.signals):
                    raise UserError(f"{activity.path}: has none of the model's signals, such as {card.signals[0]}")
                whole_seconds = activity.signals[: int(activity.duration_s + 1e-6)]
                signals = at_samples(with_signals(whole_seconds, card.signals), start_s, count, frames.fps, excluded_s)
            clip = np.stack(self._images) if _is_end_to_end(model) else join_tokens(frame_tokens, signals)
            answers += self._answers_of(scale, clip, first_window, start_s)
        return answers
