# Python 3.11, 3.12 or 3.13.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)
export DVC_NO_ANALYTICS := 1

# Which PyTorch to install. `default` is the build on the usual package index, which on Linux brings 4 GB of CUDA
# libraries. `cpu` is PyTorch's own build without them.
TORCH ?= $(shell test "$$(uname)" = Linux && ! command -v nvidia-smi >/dev/null && echo cpu || echo default)
TORCH_PACKAGES := ^torch(vision)?==
CUDA_PACKAGES := ^(triton=|cuda-|nvidia-(cu|nccl|nv))

# --no-deps keeps out the OpenCV build that needs X libraries; the lock names the headless one.
INSTALL := .venv/bin/pip install --quiet --no-deps

.PHONY: setup setup-dev repro test test-ray docs lock

setup: .venv/installed
setup-dev: .venv/installed-dev

.venv/installed: requirements.lock pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
ifeq ($(TORCH),cpu)
	grep -Ev '$(TORCH_PACKAGES)|$(CUDA_PACKAGES)' requirements.lock > .venv/without-torch.txt
	$(INSTALL) -r .venv/without-torch.txt
	.venv/bin/uv pip install --quiet --no-deps --python .venv --torch-backend cpu \
		$$(grep -E '$(TORCH_PACKAGES)' requirements.lock) || { \
		echo "PyTorch's CPU build could not be fetched, so its default build is installed, with CUDA libraries."; \
		$(INSTALL) -r requirements.lock; }
else
	$(INSTALL) -r requirements.lock
endif
	$(INSTALL) --no-build-isolation -e .
	.venv/bin/python -c "from pathlib import Path; from lapbench.study.create import configure; configure(Path())"
	touch $@

# Ray, the browser's driver and the tools of the tests.
.venv/installed-dev: .venv/installed requirements-dev.lock
	$(INSTALL) -r requirements-dev.lock
	touch $@

repro: setup
	.venv/bin/dvc repro

# Test files run side by side, each on one core.
test: setup-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	OMP_NUM_THREADS=1 LOKY_MAX_CPU_COUNT=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Linux only. The cluster gets a network of its own, so the weights are fetched first.
test-ray: setup-dev
	.venv/bin/python -c "from tests.pipeline.conftest import fetch_weights; fetch_weights()"
	unshare --net --map-root-user sh -c 'ip link set lo up && LAPBENCH_TEST_RAY=1 .venv/bin/pytest tests/pipeline/test_cluster.py'

# Writes the reference pages from the docstrings and from params.yaml.
docs: setup
	.venv/bin/python docs/generate.py

# Keeps the current pins where it can; `make lock UPGRADE=--upgrade` moves them.
UV ?= .venv/bin/uv
COMPILE := echo "opencv-python; sys_platform == 'never'" | $(UV) pip compile pyproject.toml --group install \
	--universal --python-version 3.11 --overrides - --no-emit-package opencv-python --no-header --no-annotate --quiet
lock:
	cat requirements.lock requirements-dev.lock > .all.lock
	$(COMPILE) --extra dev $(UPGRADE) -o .all.lock
	$(COMPILE) --constraints .all.lock -o .run.lock
	grep -v '^#' .run.lock | grep . > requirements.lock
	grep -v '^#' .all.lock | grep . | grep -vxFf requirements.lock > requirements-dev.lock
	rm .all.lock .run.lock
