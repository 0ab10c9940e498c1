import os
from pathlib import Path

import pytest

import lapbench  # noqa: F401  (switches telemetry off before any dependency is imported)
from lapbench.core.params import Params, RunParams
from tests.imports import ROOT


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("LAPBENCH_REAL_DATA")
    if not folder:
        pytest.skip("LAPBENCH_REAL_DATA does not name a folder of real data")
    assert Path(folder).is_dir(), f"LAPBENCH_REAL_DATA is {folder}, which is not a folder"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def params():
    return Params.load(ROOT / "params.yaml")


@pytest.fixture(scope="session")
def run(params):
    return params.read("run", RunParams)


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_cache_path", folder.joinpath)
        yield


@pytest.fixture(autouse=True)
def ordinary_priority():
    """Under root, the AV1 encoder gives its caller real-time priority, and later tests would starve other processes."""
    yield
    if hasattr(os, "sched_getscheduler") and os.sched_getscheduler(0) == os.SCHED_FIFO:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command line in a scratch folder, and returns its status, output and errors."""
    from lapbench.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["lapbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return (ended.value.code, *capsys.readouterr())

    return run
