# Each target sets up the environment that it needs.
PYTHON ?= python3
VENV ?= .venv
EDGE ?= .venv-edge
PEERS ?= .venv-peers
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo edge test lint bench bench-stream

demo: $(VENV)/.installed
	$(VENV)/$(BIN)/zoo demo

# The install without TensorFlow, which runs .tflite models.
edge:
	$(PYTHON) -m venv $(EDGE)
	$(EDGE)/$(BIN)/python -m pip install --quiet --requirement requirements-edge.txt
	$(EDGE)/$(BIN)/python -m pip install --quiet --no-deps .

test: $(VENV)/.installed-dev
	$(VENV)/$(BIN)/python -m pytest $(TESTS)

lint: $(VENV)/.installed-dev
	$(VENV)/$(BIN)/ruff check .
	$(VENV)/$(BIN)/ruff format --check .
	$(VENV)/$(BIN)/mypy
	$(VENV)/$(BIN)/lint-imports

bench: $(VENV)/.installed $(PEERS)/.installed
	$(VENV)/$(BIN)/python benchmarks/file_to_label.py --peers $(PEERS)/$(BIN)/python $(VIDEOS)

bench-stream: $(VENV)/.installed
	$(VENV)/$(BIN)/python benchmarks/streaming.py $(MODEL) $(VIDEOS)

# The RTSP server for tests and benchmarks, unless `mediamtx` is on your PATH.
.tools/bin/mediamtx:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools" --override-channels --channel conda-forge mediamtx

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(VENV)/$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(PEERS)/.installed: benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/$(BIN)/python -m pip install --quiet --requirement $<
	touch $@
