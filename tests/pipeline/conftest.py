import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import lapbench
from lapbench.nets.registry import look_up
from lapbench.nets.weights import fetch
from lapbench.study.create import change_params

# Loaded by every Python process of a run. It records and blocks, so that a leak reaches nobody.
NETWORK_RECORDER = """
import os, sys

def record(event, arguments):
    reaches_out = event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
    if reaches_out or (event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple)):
        with open(os.environ["NETWORK_LOG"], "a") as log:
            print(sys.argv, event, arguments, file=log)
        raise OSError("the network is closed to this test")

sys.addaudithook(record)
"""


@dataclass
class Study:
    root: Path
    environment: dict

    def run(self, *command, check=True):
        done = subprocess.run(
            command, cwd=self.root, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert done.returncode == 0 or not check, done.stdout
        assert Path(self.environment["NETWORK_LOG"]).read_text() == ""
        return done.stdout

    def set(self, **changes):
        (self.root / "params.yaml").write_text(change_params(self.root / "params.yaml", [changes]))

    def json(self, name):
        return json.loads((self.root / name).read_text())

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--allow-empty", "--message", "Results")

    def stages_run_by(self, *command):
        lines = self.run(*command).splitlines()
        return {line.split("'")[1] for line in lines if line.startswith("Running stage")}

    def everything_in_git(self):
        """The names and contents of all objects, those of experiments included."""
        objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=self.root)
        return set(self.run("git", "log", "--all", "--name-only", "--format=").split()), objects


def fetch_weights():
    for name in ("resnet18.a1_in1k", "dinov2_s"):
        fetch(look_up(name).source)


@pytest.fixture(scope="session")
def new_study(tmp_path_factory):
    fetch_weights()

    def make(preset="demo", data=None, **changes):
        folder = tmp_path_factory.mktemp("study")
        (folder / "sitecustomize.py").write_text(NETWORK_RECORDER)
        (folder / "network.log").touch()
        # Libraries behave differently when they notice a test run.
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST", "YOLO"))}
        environment |= {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(folder),
            "NETWORK_LOG": str(folder / "network.log"),
        }
        lapbench.init(folder / "a study", preset, data)
        study = Study(folder / "a study", environment)
        study.set(**changes)
        return study

    return make
