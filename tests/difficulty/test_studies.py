"""Whole small studies: on activity alone, on frames with activity, and the cholec80 preset on videos."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import lapbench
from lapbench.core.params import load_yaml
from lapbench.difficulty.backbone import pool_to_grid
from lapbench.difficulty.clips import samples_of
from lapbench.difficulty.settings import FramesParams
from lapbench.scene.status import StatusParams
from lapbench.study.stage import data_folder
from lapbench.study.workspace import Workspace
from lapbench.video.recordings import Recording
from tests.builders import write_video
from tests.difficulty.studies import FPS, tissue

OUTCOMES = {
    "converted": {"kind": "yes_no", "column": "open"},
    "loss": {"kind": "number", "column": "Blood loss", "unit": "ml", "log": True, "classes": 2},
}


def result_of(study, scale):
    return json.loads((study / f"results/difficulty/{scale}.json").read_text())


@pytest.fixture(scope="module")
def activity_data(tmp_path_factory):
    """From second 10 on, suction is used the more the worse the case. The last case ends after 15 seconds."""
    data = tmp_path_factory.mktemp("data")
    (data / "activity").mkdir()
    rng = np.random.default_rng(0)
    severity = np.arange(61) % 20 / 19
    names = [f"Patient {number}" for number in range(61)]
    for name, level in zip(names, severity, strict=True):
        seconds = np.arange(15 if name == names[-1] else 40)
        suction = rng.random(len(seconds)) * 0.1 + level * (seconds >= 10)
        table = pd.DataFrame(
            {"time_s": seconds, "suction": suction, "phase": np.where(seconds < 12, "first", "second")}
        )
        table.to_csv(data / "activity" / f"{name}.csv", index=False)
    cases = pd.DataFrame({"case": names, "open": np.where(severity > 0.6, "Yes", "No")})
    cases.assign(**{"Blood loss": 20 * np.exp(2 * severity)}).to_csv(data / "cases.csv", index=False)
    grades = pd.DataFrame({"case": names, "nassar_anna": 1 + (severity > 0.5), "nassar_ben": 1 + (severity > 0.4)})
    grades.to_csv(data / "grades.csv", index=False)
    return data


@pytest.fixture(scope="module")
def activity_study(make_study, activity_data):
    changes = {
        "scales": ["nassar", *OUTCOMES],
        "outcomes": OUTCOMES,
        "sca_blocks": dict.fromkeys(OUTCOMES, 1),
        "activity": {"source": "model"},
        "frames": {"window_s": 10, "w_max": 3},
        "ablations": ["t"],
        "ablation": {"values": {"t": [16]}},
    }
    return make_study(activity_data, "demo", changes)


def test_a_yes_or_no_is_learned_from_activity_only_once_it_shows(activity_study):
    by_window = result_of(activity_study, "converted")["test"]["binary"]["gaussian_process"]
    assert by_window[0]["intervals"]["auroc"][0] < 0.5 and by_window[-1]["auroc"] > 0.98
    assert by_window[-1]["sensitivity"] > 0.8 and by_window[-1]["specificity"] > 0.8


def test_a_number_is_estimated_in_its_unit(activity_study):
    numbers = result_of(activity_study, "loss")["test"]["numbers"]
    assert numbers["median"][-1]["error"] > 20 and numbers["gaussian_process"][-1]["error"] < 5
    assert "Error (ml)" in (activity_study / "reports/tables/error_loss_test.md").read_text()


def test_the_report_names_the_input_and_the_disagreements_but_no_person(activity_study):
    page = (activity_study / "reports/index.html").read_text()
    assert "are too few" in page and "Patient " not in page and "nassar_anna" not in page
    table = pd.read_csv(activity_study / "reports/tables/difficulty_nassar_test.csv", index_col="Method")
    assert table.loc["SurgPrOD (GL-SCA), reduced", "Input"] == "activity (a model's output)"
    to_settle = pd.read_csv(activity_study / "work/splits/nassar-disagreements.csv")
    assert sorted(to_settle["video"]) == sorted(f"Patient {number}" for number in (8, 9, 28, 29, 48, 49))


def test_ablations_have_their_base_the_own_setting_and_say_where_frames_repeat(activity_study):
    table = pd.read_csv(activity_study / "reports/tables/ablations.csv").query("Scale == 'Nassar'").set_index("Method")
    rows = table.loc[["The scale's own setting: t = 2, k = 2, sca_blocks = 2", "t = 8 (base)", "t = 16"]]
    assert (rows["QWK low"] < rows["QWK high"]).all()
    assert rows["QWK minus base"].iloc[2] == pytest.approx(rows["QWK"].iloc[2] - rows["QWK"].iloc[1])
    notes = ["", "t = 8 with k = 2 repeats frames before window 2", "t = 16 with k = 2 repeats frames in every window"]
    assert rows["Note"].fillna("").tolist() == notes


def test_check_lists_the_case_that_is_too_short(activity_study):
    assert any("Patient 60" in line and "too short" in line for line in lapbench.check(activity_study))


def test_watching_a_table_gives_the_studys_own_predictions(activity_study, activity_data):
    split = pd.read_csv(activity_study / "work/splits/loss.csv").query("part == 'test'").iloc[0]
    lines = pd.DataFrame(lapbench.watch(activity_data / "activity" / f"{split['video']}.csv", study=activity_study))
    expected = pd.read_csv(activity_study / "work/predictions/loss/regression/gaussian_process/test.csv")
    columns = ["window", "p_1", "estimate", "low", "high"]
    np.testing.assert_allclose(
        lines.query("scale == 'loss'")[columns], expected[expected["case"] == split["case"]][columns]
    )


def test_the_cholec80_preset_takes_videos_and_their_lengths(filmed_study):
    split = pd.read_parquet(filmed_study / "work/splits/length.parquet").set_index("case")
    assert split.loc["video12", "value"] == pytest.approx(20 / 60, abs=0.005)
    assert result_of(filmed_study, "length")["inputs"] == "frames"
    assert {np.load(path).shape for path in filmed_study.glob("work/features/*.npy")} == {(9, 1, 512)}
    assert "Length is not difficulty" in (filmed_study / "reports/index.html").read_text()


def test_frames_and_activity_together(make_study, filmed_study, tmp_path):

    data = shutil.copytree(data_folder(filmed_study, Workspace.open(filmed_study).params), tmp_path / "data")
    (data / "tool_annotations").mkdir()
    for number in range(1, 25):
        table = pd.DataFrame({"Frame": 25 * np.arange(8 + number), "Hook": np.arange(8 + number) == number % 9})
        table.astype(int).to_csv(data / f"tool_annotations/video{number:02d}-tool.txt", sep="\t", index=False)
    same = {key: load_yaml(filmed_study / "params.yaml")[key] for key in ("backbone", "frames")}
    study = make_study(data, "cholec80", same, {"inputs": "both"})
    assert result_of(study, "length")["inputs"] == "frames and activity (people's labels)"
    assert np.load(study / "work/features/video05.npy")[:, 0, -1].tolist() == [0] * 5 + [1] + [0] * 3
    case = pd.read_csv(study / "work/splits/length.csv").query("part == 'test'")["case"].iloc[0]
    lapbench.analyze(data / f"videos/{case}.mp4", tmp_path / "out", study=study)
    best = result_of(study, "length")["best"]
    expected = pd.read_csv(next(study.glob(f"work/predictions/length/**/{best}/test.csv"))).query("case == @case")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out" / case / "grades.csv")["p_1"], expected["p_1"], atol=1e-4)


def test_other_weights_behind_the_backbone_are_refused(filmed_study, tmp_path):

    path = Path(load_yaml(filmed_study / "params.yaml")["backbone"]["weights"])
    original = path.read_bytes()
    try:
        torch.save({name: 2 * values for name, values in torch.load(path).items()}, path)
        with pytest.raises(lapbench.UserError, match="is not the file of backbone weights"):
            lapbench.watch(tmp_path / "a.ts", study=filmed_study)
    finally:
        path.write_bytes(original)


@pytest.mark.parametrize(
    ("outside_s", "within_s", "start_given", "start_s"),
    [(4, 60, False, 4), (4, 60, True, 0), (4, 2, False, 0), (12, 60, False, 0)],
)
def test_windows_count_from_the_scopes_entry_unless_told_or_never_seen(
    params, tmp_path, outside_s, within_s, start_given, start_s
):
    images = tissue(12 * FPS, 0)
    images[: outside_s * FPS] = images[: outside_s * FPS, ..., ::-1]  # Blue drapes.
    recording = Recording(write_video(tmp_path / "a.mp4", np.arange(12 * FPS) / FPS, images, rate=FPS))
    frames = FramesParams(reader="pyav", fps=1, size=32, window_s=3, w_max=2, entry_within_s=within_s)
    taken = list(samples_of(recording, frames, start_given, params.read("status", StatusParams)))
    assert [sample.start_s for sample in taken] == [start_s] * 6
    assert [sample.image[..., 0].mean() > 100 for sample in taken] == [start_s + at >= outside_s for at in range(6)]


@pytest.mark.parametrize(("size", "grid"), [((7, 7), 4), ((4, 4), 2), ((1, 2), 2), ((14, 9), 4)])
def test_pooling_is_torchs_adaptive_pooling(size, grid):
    maps = torch.randn(2, 3, *size)
    torch.testing.assert_close(pool_to_grid(maps, grid), torch.nn.functional.adaptive_avg_pool2d(maps, grid))
