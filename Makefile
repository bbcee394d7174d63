PYTHON ?= python3
BIN := .venv/bin
OLDEST_TESTS ?= tests
# The tests start many processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs lint test test-slow test-oldest install

demo: install
	$(BIN)/gerfjax demo

# A broken link or docstring fails it.
docs: install
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . site

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint .venv/pose_landmark_full.tflite
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder -m "not slow"

test-slow: install
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m slow

# With the lowest version of each dependency that pyproject.toml allows, and XLA's own defaults.
test-oldest: .venv-oldest/installed
	XLA_FLAGS= .venv-oldest/bin/pytest -q -n auto --maxprocesses 4 $(OLDEST_TESTS)

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

.venv-oldest/installed: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	sed -n 's/^ *"\([^"]*\)>=\([^"]*\)".*/\1==\2/p' pyproject.toml > .venv-oldest/lowest.txt
	.venv-oldest/bin/pip install --quiet --no-compile --constraint .venv-oldest/lowest.txt --editable ".[dev]"
	touch $@

# The model for the tests of the segmenter `pose` is in this wheel, which is not installed.
.venv/pose_landmark_full.tflite: | .venv/installed
	$(BIN)/pip download --quiet --no-deps --only-binary :all: --python-version 3.11 \
		--platform manylinux_2_28_x86_64 --dest .venv/mediapipe mediapipe==0.10.21
	$(BIN)/python -m zipfile --extract .venv/mediapipe/*.whl .venv/mediapipe
	cp .venv/mediapipe/mediapipe/modules/pose_landmark/$(@F) $@
	rm -r .venv/mediapipe
