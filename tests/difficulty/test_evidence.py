import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, softmax

from lapbench.data.cases import read_cases
from lapbench.difficulty import ordinal
from lapbench.difficulty.calibration import calibrate
from lapbench.difficulty.evidence import Accumulator
from lapbench.difficulty.evidence_training import fit_evidence, predictor
from lapbench.difficulty.folds import Fold
from lapbench.difficulty.footage import Footage
from lapbench.difficulty.pooled import fit_pooled, pool
from lapbench.difficulty.settings import BackboneParams, EvidenceParams, FramesParams, PooledParams
from lapbench.difficulty.variables import describe, standardise

CASES, RANKS = [str(number) for number in range(150)], np.arange(150) % 3
PARTS = {"train": slice(60), "val": slice(60, 90), "test": slice(90, None)}
FOLD = Fold(0, 0, {part: CASES[at] for part, at in PARTS.items()}, {part: RANKS[at] for part, at in PARTS.items()})
ONSETS = np.random.default_rng(0).integers(20, 58, 150)
NO_VARIABLES = pd.DataFrame(index=CASES)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """Noise, with the grade in view for 2 of 80 frames, in the second or third of four windows."""
    folder, rng = tmp_path_factory.mktemp("tokens"), np.random.default_rng(1)
    for case, rank, onset in zip(CASES, RANKS, ONSETS, strict=True):
        tokens = rng.standard_normal((80, 4, 6))
        tokens[onset : onset + 2, :, 0] += 5 * rank
        np.save(folder / f"{case}.npy", tokens.astype(np.float16))
    frames = FramesParams(reader="pyav", fps=1, size=32, window_s=20, w_max=4)
    files = {case: folder / f"{case}.npy" for case in CASES}
    return Footage(True, frames, BackboneParams(name="none", weights=None, grid=2), 6, {}, files)


def fit(params, footage, variables):
    settings = params.read("evidence", EvidenceParams).model_copy(update={"components": 6})
    return fit_evidence(settings, footage, variables, [1, 2, 3], FOLD, 0)


@pytest.fixture(scope="module")
def model(params, footage, tmp_path_factory):
    fit(params, footage, NO_VARIABLES).save(path := tmp_path_factory.mktemp("model") / "evidence.pt")
    return Accumulator.load(path)


def accuracy(predict):
    return (predict(FOLD.cases["test"]).argmax(-1) == FOLD.ranks["test"][:, None]).mean(0)


def test_the_ordinal_link_is_a_difference_of_sigmoids():
    expected = -np.diff([1, *expit(0.3 - np.array([-1, 0.5, 2])), 0])
    found = ordinal.log_probabilities(torch.tensor([0.3, 500]), torch.tensor([-1, 0.5, 2]))
    assert found[0].exp().numpy() == pytest.approx(expected, abs=1e-6)
    assert found[1, 0] == pytest.approx(-501)


def test_a_brief_finding_is_remembered_and_pointed_to(model, footage):
    right = accuracy(predictor(model, footage, NO_VARIABLES))
    assert right[0] < 0.5 and right[-1] > 0.95
    shown = [at for at in range(90, 150) if RANKS[at]]
    named = [model.moments(footage.clips([CASES[at]])[0])[-1][0] for at in shown]
    assert np.abs(named - ONSETS[shown]).max() <= 2


@pytest.mark.parametrize("window", [1, 2, 3])
def test_the_answer_is_the_same_whether_the_clip_ends_or_goes_on(model, footage, window):
    (clip,), none = footage.clips(["2"]), np.zeros(0, np.float32)
    assert np.array_equal(model.predict(clip[: 20 * window], none), model.predict(clip, none)[:window])
    assert model.moments(clip[: 20 * window]) == model.moments(clip)[:window]


def test_a_preoperative_variable_informs_the_first_window(params, footage):
    variables = NO_VARIABLES.assign(crp=10.0 * RANKS, sex=["f", "m"] * 75)
    assert accuracy(predictor(fit(params, footage, variables), footage, variables))[0] > 0.9


def test_variables_are_scaled_by_the_training_cases(tmp_path):
    (tmp_path / "cases.csv").write_text("Case;Name;BMI;Sex\n1;x;20,5;F\n2;y;24,5; m\n3;z;22,5;f\n4;w;;\n")
    cases = read_cases(tmp_path / "cases.csv", ["bmi", "sex"]).set_index("case")
    assert list(cases) == ["bmi", "sex"]
    numbers = standardise(describe(cases[:3]), cases)
    assert numbers[:, 0].tolist() == [-1, 1, 0, 0]
    assert numbers[:, 1] == pytest.approx(np.array([1, -2, 1, 0]) / 3**0.5)


def test_calibration_finds_how_overconfident_a_model_is():
    rng = np.random.default_rng(0)
    logits = rng.standard_normal((5000, 1, 4))
    ranks = (logits + rng.gumbel(size=logits.shape)).argmax(-1)[:, 0]
    assert calibrate(softmax(2 * logits, -1), ranks, 0.4) == pytest.approx(2, rel=0.08)


@pytest.mark.parametrize(("control", "least"), [("max_pool", 0.95), ("linear", 0.6)])
def test_the_pooled_controls_learn_what_has_been_seen(params, footage, control, least):
    pooled = {case: pool(clip, 20, control) for case, clip in zip(CASES, footage.clips(CASES), strict=True)}
    right = accuracy(fit_pooled(pooled, FOLD, 3, control, params.read("pooled", PooledParams), 0))
    assert right[0] < 0.5 and right[-1] > least
