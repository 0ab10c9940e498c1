"""A study on a Ray cluster of two nodes. `make test-ray` runs it, in a network that has only the loopback."""

import os
import secrets
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from lapbench import UserError
from lapbench.core.workers import fan_out
from tests.pipeline.test_small_study import SMALL

pytestmark = pytest.mark.skipif(
    [name for _, name in socket.if_nameindex()] != ["lo"] or not os.environ.get("LAPBENCH_TEST_RAY"),
    reason="Ray listens on every interface; run `make test-ray`",
)

# Given 127.0.0.1, Ray would look for an outward address instead.
HOST = "127.0.0.2"
ADDRESS = f"{HOST}:6379"
# Loaded by each worker. The first to finish a case's frames is killed before the file is in place.
KILLER = """
import os, sys

def kill(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(".npy") and "default_worker" in sys.argv[0]:
        try:
            os.mkdir({marker!r})
        except FileExistsError:
            return
        os.kill(os.getpid(), 9)

sys.addaudithook(kill)
"""


@pytest.fixture(scope="module")
def cluster():
    """The environment that finds it."""
    from huggingface_hub.constants import HF_HOME

    with tempfile.TemporaryDirectory() as home:  # Short, for Ray's socket files.
        # Without this file Ray asks the cloud metadata services where it is, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        found_by = {"RAY_ADDRESS": ADDRESS, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
        environment = os.environ | found_by | {"HOME": home, "HF_HOME": HF_HOME}
        head = ["--head", "--include-dashboard=false", "--disable-usage-stats", f"--temp-dir={home}"]
        shared = ["--block", "--num-cpus=1", f"--node-ip-address={HOST}", "--object-store-memory=200000000"]
        nodes = []
        try:
            for own in (head, [f"--address={ADDRESS}"]):
                with (log := Path(home, f"{len(nodes)}.log")).open("w") as file:
                    options = {"env": environment | {"PYTHONUNBUFFERED": "1"}, "start_new_session": True}
                    nodes.append(subprocess.Popen(["ray", "start", *shared, *own], stdout=file, stderr=file, **options))
                while "--block" not in log.read_text():
                    assert nodes[-1].poll() is None, log.read_text()
                    time.sleep(0.2)
            yield found_by
        finally:
            for node in nodes:
                with suppress(ProcessLookupError):
                    os.killpg(node.pid, signal.SIGKILL)


@pytest.fixture
def on_ray(cluster, run, monkeypatch):
    for name, value in cluster.items():
        monkeypatch.setenv(name, value)
    import ray

    yield run.model_copy(update={"engine": "ray"})
    ray.shutdown()


def test_both_nodes_work_and_mistakes_come_back_plainly(on_ray):
    import ray

    def node(*_):
        time.sleep(2)
        return ray.get_runtime_context().get_node_id()

    def refuse(*_):
        raise UserError("a.mp4: is wrong")

    assert len(set(fan_out(node, range(4), on_ray, ""))) == 2
    assert sorted(fan_out(lambda item, _: item, range(4), on_ray, "", ordered=False)) == [0, 1, 2, 3]
    with pytest.raises(UserError, match=r"^a\.mp4: is wrong$"):
        list(fan_out(refuse, [0], on_ray, ""))
    with pytest.raises(UserError, match="no node of the cluster has that"):
        list(fan_out(node, [0], on_ray.model_copy(update={"cpus_per_task": 2}), ""))


def test_a_study_gives_the_local_results_though_a_worker_is_killed(cluster, new_study, tmp_path):
    small = SMALL | {"trackers": ["ports"]}
    local, shared = new_study(**small), new_study(**small, run={"engine": "ray"})
    local.run("dvc", "repro")
    (shared.root.parent / "sitecustomize.py").write_text(KILLER.format(marker=str(tmp_path / "killed")))
    shared.environment |= cluster
    shared.run("dvc", "repro")
    assert (tmp_path / "killed").exists()
    for name in ("difficulty/nassar", "ablations/nassar-sca_blocks", "instruments/yolo11n/apm"):
        assert shared.json(f"results/{name}.json") == local.json(f"results/{name}.json")
    assert (shared.root / "reports/validation.json").read_text() == (local.root / "reports/validation.json").read_text()
    shared.set(run={"engine": "local", "workers": 1})
    assert shared.stages_run_by("dvc", "repro") == set()
