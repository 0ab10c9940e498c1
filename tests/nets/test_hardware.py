"""The choice of a device, against a stand-in for torch's view of a GPU, and checkpoints that hold code."""

from pathlib import Path

import pytest
import torch

from lapbench import UserError
from lapbench.core.devices import has_kernels, resolve_device
from lapbench.detection import network, yolo
from lapbench.nets.hardware import Hardware, set_up

CUDA_13_BUILD = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.mark.parametrize(
    ("capability", "runs"), [((6, 0), False), ((7, 0), False), ((7, 5), True), ((8, 9), True), ((13, 0), True)]
)
def test_kernels_serve_their_generation_and_intermediate_code_all_later_ones(capability, runs):
    assert has_kernels(capability, CUDA_13_BUILD) == runs


@pytest.fixture
def gpu(monkeypatch):
    def pretend(name, capability):
        answers = {"is_available": True, "device_count": 1, "get_arch_list": CUDA_13_BUILD}
        for function, answer in (answers | {"get_device_name": name, "get_device_capability": capability}).items():
            monkeypatch.setattr(torch.cuda, function, lambda *_, answer=answer: answer)
        resolve_device.cache_clear()

    yield pretend
    resolve_device.cache_clear()


def test_a_gpu_without_kernels_is_passed_over_aloud_or_refused(gpu, run, capsys):
    gpu("Tesla V100", (7, 0))
    assert set_up(run).device == "cpu"
    assert "no kernels for the Tesla V100" in capsys.readouterr().err
    with pytest.raises(UserError, match="no kernels for the Tesla V100"):
        resolve_device("cuda:0")


def test_cuda_is_asked_for_deterministic_algorithms(gpu, run, monkeypatch):
    gpu("H100", (9, 0))
    asked = []
    monkeypatch.setattr(torch, "use_deterministic_algorithms", lambda mode, **_: asked.append(mode))
    assert set_up(run) == Hardware("cuda", bf16=True) and asked == [True]


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_code_in_a_detectors_checkpoint_is_not_run(tmp_path):
    torch.save({"model": Touch(tmp_path / "ran")}, tmp_path / "w.pt")
    with pytest.raises(UserError, match=r"w\.pt"):
        network.load(tmp_path / "w.pt")
    assert not (tmp_path / "ran").exists()


def test_a_link_to_a_checkpoint_with_no_suffix_loads(tmp_path):
    torch.save({"model": yolo.tasks.DetectionModel("yolo11n.yaml", nc=2, verbose=False)}, tmp_path / "blob")
    (tmp_path / "w.pt").symlink_to("blob")
    assert len(yolo.load(tmp_path / "w.pt").names) == 2
