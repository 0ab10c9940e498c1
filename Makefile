PYTHON ?= python3
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: setup repro test test-ray lock

setup: .venv/installed

# --no-deps keeps out the OpenCV build that needs X libraries; the lock names the headless one.
.venv/installed: requirements.lock pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --no-deps -r requirements.lock
	.venv/bin/pip install --quiet --no-deps --no-build-isolation -e .
	.venv/bin/python -c "from pathlib import Path; from lapbench.study.create import configure; configure(Path())"
	touch $@

repro: setup
	.venv/bin/dvc repro

# Test files run side by side, each on one core.
test: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	OMP_NUM_THREADS=1 LOKY_MAX_CPU_COUNT=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Linux only. The cluster gets a network of its own, so the weights are fetched first.
test-ray: setup
	.venv/bin/python -c "from tests.pipeline.conftest import fetch_weights; fetch_weights()"
	unshare --net --map-root-user sh -c 'ip link set lo up && LAPBENCH_TEST_RAY=1 .venv/bin/pytest tests/pipeline/test_cluster.py'

# Needs uv. Keeps the current pins where it can; add --upgrade to move them.
lock:
	echo "opencv-python; sys_platform == 'never'" | uv pip compile pyproject.toml --extra dev --universal \
		--python-version 3.11 --overrides - --no-header --no-annotate --quiet -o requirements.lock
	sed -i.old "/^opencv-python==/d" requirements.lock && rm requirements.lock.old
