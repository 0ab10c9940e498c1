PYTHON ?= python3
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: setup repro test lock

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

test: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest

# Needs uv. Keeps the current pins where it can; add --upgrade to move them.
lock:
	echo "opencv-python; sys_platform == 'never'" | uv pip compile pyproject.toml --extra dev --universal \
		--python-version 3.11 --overrides - --no-header --no-annotate --quiet -o requirements.lock
	sed -i.old "/^opencv-python==/d" requirements.lock && rm requirements.lock.old
