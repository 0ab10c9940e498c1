import numpy as np
import pytest
import torch
from torchvision.models import resnet18

from lapbench.difficulty.attention import sca_attention
from lapbench.difficulty.clips import read_clip
from lapbench.difficulty.grader import Grader, SurgProdCard
from lapbench.difficulty.settings import BackboneParams, FramesParams, Snapshots, TrainParams, TransformerParams
from lapbench.difficulty.snapshots import snapshot_indices
from lapbench.difficulty.training import fit
from lapbench.nets.hardware import Hardware
from lapbench.video.recordings import Recording
from tests.builders import write_video

CPU = Hardware("cpu", False)
FRAMES = FramesParams(reader="pyav", fps=1, size=32, window_s=5, w_max=4)
SMALL = TransformerParams(layers=1, heads=2, width=8, bottleneck="before", shared=True, dropout=0, fusion="logits")
AS_PAPER = SMALL.model_copy(update={"bottleneck": "after", "shared": False, "fusion": "probabilities"})


def card(**changes):
    values = {
        "synthetic": True,
        "grades": [1, 2],
        "frames": FRAMES,
        "backbone": BackboneParams(name="resnet18", weights=None, grid=2),
        "channels": 6,
        "components": None,
        "end_to_end": False,
        "snapshots": Snapshots(t=4, k=2, sca_blocks=1),
        "transformer": SMALL,
    }
    return SurgProdCard(**values | changes)


def test_uniform_snapshots():
    assert snapshot_indices(16, 2, 4).tolist() == [[2, 6, 10, 14], [1, 3, 5, 7], [9, 11, 13, 15]]
    assert snapshot_indices(16, 0, 2).tolist() == [[4, 12]]
    assert snapshot_indices(1, 3, 2).max() == 0


def test_random_snapshots_stay_in_their_own_spans():
    rng = np.random.default_rng(0)
    drawn = np.stack([snapshot_indices(60, 3, 8, rng) for _ in range(200)])
    assert (drawn.min((0, 2)).tolist(), drawn.max((0, 2)).tolist()) == ([0, 0, 20, 40], [59, 19, 39, 59])
    assert (np.diff(drawn) > 0).all()


@pytest.mark.parametrize("transformer", [SMALL, AS_PAPER])
@pytest.mark.parametrize("window", [1, 2, 3])
def test_later_frames_cannot_change_a_prediction(transformer, window):
    grader, rng = Grader(card(transformer=transformer)), np.random.default_rng(0)
    clip = rng.standard_normal((20, 4, 6)).astype(np.float16)
    changed = np.concatenate([clip[: 5 * window], -clip[5 * window :]])
    whole = grader.predict(clip, CPU)
    assert whole.sum(1) == pytest.approx(1, abs=1e-6)
    assert np.array_equal(grader.predict(changed, CPU)[:window], whole[:window])
    assert np.array_equal(grader.predict(clip[: 5 * window], CPU), whole[:window])
    assert not np.allclose(grader.predict(changed, CPU)[window], whole[window])


def test_a_hole_in_the_video_brings_no_frame_from_a_later_window(tmp_path):
    times = [0, 1, 5, 6, 7, 8, 9, 10]
    images = [np.full((32, 32, 3), 255 * (time_s >= 5), np.uint8) for time_s in times]
    clip = read_clip(Recording(write_video(tmp_path / "a.mp4", times, images)), FRAMES)
    assert (clip.mean((1, 2, 3)) > 127).tolist() == [False] * 5 + [True] * 5


@pytest.mark.parametrize(("sca_blocks", "moved"), [(0, [False, False, True]), (1, [False, True, True])])
def test_sca_joins_the_local_snapshots_and_not_the_global_one(sca_blocks, moved):
    model = Grader(card(snapshots=Snapshots(t=4, k=2, sca_blocks=sca_blocks))).model.eval()
    tokens = torch.randn(1, 3, 4, 4, 6)
    before = model.snapshot_logits(tokens, torch.ones(1))
    tokens[:, 2] += 3
    assert (model.snapshot_logits(tokens, torch.ones(1)) != before).any(-1)[0].tolist() == moved


def late_evidence(count, seed):
    """Clips that show their grade only from the second window on."""
    rng, ranks = np.random.default_rng(seed), np.arange(count) % 2
    clips = rng.standard_normal((count, 20, 4, 6))
    clips[:, 5:, :, 0] += 2 * ranks[:, None, None] - 1
    return clips.astype(np.float16), ranks


def train(params, unfinished, **changes):
    parts = {"train": late_evidence(60, 0), "val": late_evidence(20, 1)}
    settings = params.read("train", TrainParams).model_copy(update=changes)
    clips, ranks = ({part: each[at] for part, each in parts.items()} for at in (0, 1))
    return fit(card(), settings, clips, ranks, 0, CPU, "test", unfinished)


def test_training_learns_what_has_been_seen(params, tmp_path):
    grader, _ = train(params, tmp_path / "unfinished")
    grader.save(tmp_path / "model.pt")
    clips, ranks = late_evidence(200, 2)
    loaded = Grader.load(tmp_path / "model.pt")
    right = np.stack([loaded.predict(clip, CPU).argmax(1) for clip in clips]) == ranks[:, None]
    assert right[:, 0].mean() == pytest.approx(0.5, abs=0.12)
    assert right[:, -1].mean() > 0.95


def test_an_interrupted_training_goes_on_to_the_same_model(params, tmp_path, capsys):
    whole, record = train(params, tmp_path / "a", epochs=4, lr_drops=[3])
    train(params, tmp_path / "b", epochs=2, lr_drops=[3])
    resumed, resumed_record = train(params, tmp_path / "b", epochs=4, lr_drops=[3])
    assert "going on after epoch 2" in capsys.readouterr().err
    assert resumed_record.history == record.history
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_attention_is_shared_among_the_local_snapshots_frames():
    frames, weights = sca_attention(Grader(card()), late_evidence(1, 0)[0][0])
    assert frames.tolist() == [1, 3, 6, 8, 11, 13, 16, 18]
    assert weights.shape == (8, 2, 2) and weights.sum() == pytest.approx(1)


def test_end_to_end_training_moves_the_backbone(params, tmp_path):
    start = resnet18().state_dict()
    torch.save(start, tmp_path / "start.pt")
    backbone = BackboneParams(name="resnet18", weights=str(tmp_path / "start.pt"), grid=1)
    clips = list(np.random.default_rng(0).integers(256, size=(2, 20, 32, 32, 3), dtype=np.uint8))
    settings = params.read("train", TrainParams).model_copy(update={"epochs": 1, "windows_per_case": 1, "lr": 1e-5})
    grader, _ = fit(
        card(end_to_end=True, backbone=backbone, channels=512, transformer=AS_PAPER),
        settings,
        {"train": clips, "val": clips},
        dict.fromkeys(("train", "val"), np.arange(2)),
        0,
        Hardware("cpu", bf16=True),
        "test",
        tmp_path / "unfinished",
    )
    assert 0 < (grader.front.network.conv1.weight - start["conv1.weight"]).abs().max() < 1e-4
    grader.save(tmp_path / "model.pt")
    (tmp_path / "start.pt").unlink()
    assert np.allclose(Grader.load(tmp_path / "model.pt").predict(clips[0], CPU), grader.predict(clips[0], CPU))
