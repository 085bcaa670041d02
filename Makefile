# Each target sets up the environment that it needs.
PYTHON ?= python3
VENV ?= .venv
EDGE ?= .venv-edge
IO ?= .venv-io
COLAB ?= .venv-colab
PEERS ?= .venv-peers
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo edge test test-s3 test-colab lint bench bench-stream

demo: $(VENV)/.installed
	$(VENV)/$(BIN)/zoo demo

# The install without TensorFlow, which runs .tflite models.
edge:
	$(PYTHON) -m venv $(EDGE)
	$(EDGE)/$(BIN)/python -m pip install --quiet --requirement requirements-edge.txt
	$(EDGE)/$(BIN)/python -m pip install --quiet --no-deps .

test: $(VENV)/.installed-dev
	$(VENV)/$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(TESTS)

# Remote storage, on TensorFlow 2.16, which needs Python 3.11 or 3.12.
test-s3: $(IO)/.installed $(if $(shell command -v weed),,.tools/bin/weed)
	ZOO_REQUIRE_S3=1 $(IO)/$(BIN)/python -m pytest tests/test_s3.py

# The quick tests on Colab's versions. Colab's Python is 3.13.
test-colab: $(COLAB)/.installed
	$(COLAB)/$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "not real and not hub" $(TESTS)

lint: $(VENV)/.installed-dev
	$(VENV)/$(BIN)/ruff check .
	$(VENV)/$(BIN)/ruff format --check .
	$(VENV)/$(BIN)/mypy
	$(VENV)/$(BIN)/lint-imports

# make bench [VIDEOS=...] [ROWS="label cold"] [DATA=... ANNOTATIONS=...]
bench: $(VENV)/.installed $(PEERS)/.installed
	$(VENV)/$(BIN)/python -m benchmarks.run $(VIDEOS) --peers $(PEERS)/$(BIN)/python $(if $(ROWS),--rows $(ROWS)) \
		$(if $(DATA),--data "$(DATA)") $(if $(ANNOTATIONS),--annotations "$(ANNOTATIONS)")

bench-stream: $(VENV)/.installed
	$(VENV)/$(BIN)/python -m benchmarks.streaming $(MODEL) $(VIDEOS)

# The RTSP and S3 servers for tests and benchmarks, unless they are on your PATH.
CONDA = micromamba $(if $(wildcard .tools/conda-meta),install,create) --yes --quiet --prefix "$(CURDIR)/.tools" \
	--override-channels --channel conda-forge

.tools/bin/mediamtx:
	$(CONDA) mediamtx

.tools/bin/weed:
	$(CONDA) seaweedfs

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(VENV)/$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(IO)/.installed: pyproject.toml
	$(PYTHON) -m venv $(IO)
	$(IO)/$(BIN)/python -m pip install --quiet --editable ".[io,test]"
	touch $@

# The dry run fails if installing the zoo replaced any of Colab's versions.
$(COLAB)/.installed: pyproject.toml colab/versions.txt
	$(PYTHON) -m venv $(COLAB)
	$(COLAB)/$(BIN)/python -m pip install --quiet --requirement colab/versions.txt
	$(COLAB)/$(BIN)/python -m pip install --quiet --editable .
	$(COLAB)/$(BIN)/python -m pip install --quiet --dry-run --no-index --requirement colab/versions.txt
	$(COLAB)/$(BIN)/python -m pip install --quiet --requirement colab/versions.txt --editable ".[test]"
	touch $@

$(PEERS)/.installed: benchmarks/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/$(BIN)/python -m pip install --quiet --requirement $<
	touch $@
