"""Cross-validation, with baselines and other groups' methods in the same tables."""

import re

import pandas as pd
import pytest
import timm
import torch

import lapbench
from lapbench.core.params import load_yaml
from lapbench.study.template import PACKAGE
from tests.imports import ROOT

SPY = """
class Spy:
    def __init__(self, grades, seed):
        self.count = len(grades)

    def fit(self, train, val):
        assert train and val

    def predict(self, seen):
        assert len(seen.frames) == len(seen.tokens) == 5 * seen.window and list(seen.variables) == ["crp_mg_l"]
        assert seen.frames.base is None and seen.tokens.base is None
        return [1 / self.count] * self.count
"""


@pytest.fixture(scope="module")
def study(new_study, tmp_path_factory):
    weights = tmp_path_factory.mktemp("weights") / "small.pt"
    torch.save(timm.create_model("resnet10t").state_dict(), weights)
    study = new_study(
        "statistics",
        scales=["nassar"],
        ablations=[],
        detectors=[],
        baselines=["resnet10t", "endovit"],
        # A hub name with no file behind it, so that the row is unavailable on every machine.
        baseline={"resnet10t": {"weights": str(weights), "tau": 0.5}, "endovit": {"weights": "hf:no/such/file.bin"}},
        plugins=["redness", "spy"],
        plugin={
            "redness": {"source": "plugins.redness:Redness", "options": {"c": 1.0}},
            "spy": {"source": "plugins.spy:Spy", "options": {}},
        },
        variables=["crp_mg_l"],
        phantom={"cases": 24, "tracked_cases": 0, "duration_s": [13, 14], "finding_onset_s": [2, 8]},
        frames={"size": 64, "w_max": 2},
        split={"min_cases": 4, "repeats": 1, "folds": 3, "group_by": "surgeon"},
        model={"variants": ["gl_sca"]},
        train={"epochs": 1},
        evidence={"steps": 5},
    )
    (study.root / "plugins").mkdir(exist_ok=True)
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/other-methods.md").read_text(), re.DOTALL)[1]
    (study.root / "plugins/redness.py").write_text(example)
    (study.root / "plugins/spy.py").write_text(SPY)
    study.environment["HF_HUB_OFFLINE"] = "1"
    study.run("dvc", "repro")
    return study


def test_every_row_is_in_both_tables(study):
    for design in ("test", "cv"):
        table = pd.read_csv(study.root / f"reports/tables/difficulty_nassar_{design}.csv", index_col="Method")
        assert table.loc[["redness (class)", "spy (class)", "Evidence model"], "QWK low"].notna().all()
        assert table.loc["resnet10t (GL-SCA), reduced", "τ"] == 0.5
        assert table.loc["SurgPrOD (GL-SCA), reduced", "Memory (MB)"] > 0
        assert table.loc["EndoViT (GL-SCA). Not run: its weights could not be downloaded"].drop("Data").isna().all()


def test_no_surgeon_is_on_both_sides_and_test_grades_are_not_exported(study):
    split = pd.read_csv(study.root / "work/splits/nassar.csv").query("part != 'rare'")
    surgeons = split.merge(pd.read_csv(study.root / "work/phantom/demo/cases.csv"))
    assert (surgeons.groupby(["repeat", "fold", "surgeon"])["part"].nunique() == 1).all()
    assert (split["grade"].isna() == (split["part"] == "test")).all()


def test_a_file_enters_with_the_studys_truth_and_stays_out_of_git(study):
    own = pd.concat(pd.read_csv(study.root / f"work/predictions/nassar/evidence/{name}.csv") for name in ("test", "cv"))
    (study.root / "submissions").mkdir()
    own.assign(truth=1).to_csv(path := study.root / "submissions/theirs.csv", index=False)
    study.commit()
    ran = study.stages_run_by("dvc", "exp", "run", "-S", "submissions=[theirs]")
    assert ran == {"code", "submission@nassar-theirs", "evaluate@nassar", "report"}
    for design in ("test", "cv"):
        scores = study.json("results/difficulty/nassar.json")[design]["scores"]
        assert scores["file:theirs"]["log_loss"] == pytest.approx(scores["evidence"]["log_loss"])
    assert "theirs (file, causality unchecked)" in (study.root / "reports/index.html").read_text()
    assert not any("submissions" in name for name in study.everything_in_git()[0])
    own.assign(fold=own["fold"] % 3 + 1).to_csv(path, index=False)
    with pytest.raises(lapbench.UserError, match="is not a test case of this fold"):
        lapbench.score_grades(path, study=study.root)


def test_end_to_end_training_goes_through_the_same_stages(study):
    paper = load_yaml(PACKAGE / "presets/paper.yaml")
    study.set(submissions=[], plugins=[], seeds=[0], split={"repeats": 0}, model={"t": 2})
    study.set(
        train=paper["train"] | {"epochs": 1, "windows_per_case": 1}, transformer=paper["transformer"] | {"layers": 1}
    )
    study.run("dvc", "repro")
    about = study.json("results/difficulty/nassar.json")["about"]
    # Weights, gradients and AdamW's two moments of a ResNet-18's 11.2 million parameters.
    assert about["gl_sca"]["peak_bytes"] > 16 * 11.2e6 and about["baseline:resnet10t"]["history"]
