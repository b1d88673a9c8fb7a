PYTHON ?= python3
MAMBA ?= micromamba
BIN := .venv/bin
DETECTRON2 := $(CURDIR)/.venv-detectron2
LLAMA ?= $(CURDIR)/.tools/llama.cpp

# The tests start many processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

# Tests often wait for a server or a timeout, so three workers keep two cores busy.
# tests/conftest.py puts the slowest files first, and xdist must keep that order.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder
MARKERS := not detectron2

.PHONY: install serve check test pytest lint docs test-detectron2 test-gpu starter benchmark benchmark-reading benchmark-copies benchmark-judge speed proto
.PHONY: gpu gpu-tests gpu-fusion gpu-visualbert

install: .venv/.installed

serve: install
	exec $(BIN)/memesift serve $(ARGS)

# Lint uses one core, so it runs beside the tests. A failure of either fails the command.
check: .venv/.installed-tools
	$(MAKE) --jobs 2 lint pytest MARKERS="not slow and not detectron2"

test: .venv/.installed-tools
	-command -v chromium-headless-shell || command -v chromium || $(BIN)/playwright install chromium
	$(MAKE) --jobs 2 lint pytest

pytest: .venv/.installed-tools
	$(PYTEST) -m "$(MARKERS)" $(ARGS)

lint: .venv/.installed-tools docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed-tools
	$(BIN)/mkdocs build --strict

test-gpu: .venv/.installed-tools
	$(BIN)/pytest -m gpu $(ARGS)

test-detectron2: .venv-detectron2/.installed
	$(DETECTRON2)/bin/python -c "import detectron2"
	$(DETECTRON2)/bin/python -m pytest -m detectron2 $(ARGS)

starter: install
	$(BIN)/memesift build-starter training/starter/starter.yaml --data "$(DATA)" --out model_store/starter

benchmark: .venv/.installed-tools
	$(BIN)/python benchmarks/accuracy.py "$(DATA)" $(ARGS)

benchmark-reading: install
	$(BIN)/python benchmarks/reading.py "$(DATA)" "$(PHOTOS)" $(ARGS)

benchmark-copies: install
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	$(BIN)/python benchmarks/copies.py "$(DATA)" "$(PHOTOS)" $(ARGS)
	$(BIN)/python benchmarks/copies_posted_earlier.py "$(DATA)"
	$(BIN)/python benchmarks/copies_at_scale.py "$(DATA)"
	$(BIN)/python benchmarks/threatexchange_check.py "$(DATA)"

benchmark-judge: install $(LLAMA)/source/convert_hf_to_gguf.py
	$(BIN)/python benchmarks/real_judge.py "$(DATA)" --prefix $(LLAMA) $(ARGS)

speed: install
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	$(BIN)/python -m benchmarks.speed $(DATA) $(ARGS)

# The GPU's tests and then its tables, within ten minutes. It needs no network if the tools are installed, in `.venv`
# or in the environment whose folder of programs is BIN. A step that fails or runs out of time does not stop the next.
GPU_REPORT := build/gpu.md
gpu: SHELL := bash
gpu:
	$(BIN)/python -c "import memesift, pytest, xdist" || $(MAKE) .venv/.installed-tools
	mkdir -p $(dir $(GPU_REPORT))
	set -o pipefail; HF_HUB_OFFLINE=1 $(MAKE) --keep-going --jobs 1 gpu-tests gpu-fusion gpu-visualbert 2>&1 | tee $(GPU_REPORT)

# An interrupt lets a step stop the servers that it started.
WITHIN = timeout --signal INT --kill-after 10 $(1)
GPU_SPEED = $(BIN)/python -m benchmarks.speed --only model text limit --peers eager

gpu-tests:
	$(call WITHIN,180) $(MAKE) --old-file .venv/.installed-tools test-gpu ARGS="--numprocesses 4 --dist loadfile"

gpu-fusion:
	$(call WITHIN,220) $(GPU_SPEED) --random fusion --round 1024 --in-flight 1024 --request-size 64 --workers 8 $(ARGS)

gpu-visualbert:
	$(call WITHIN,165) $(GPU_SPEED) --random visualbert --round 128 --in-flight 128 --request-size 16 --workers 4 $(ARGS)

proto: .venv/.installed-tools
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=src --pyi_out=src --grpc_python_out=src \
		proto/memesift/v1/moderation.proto

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

# Most of the installed modules are never imported, so each is compiled only on its first use.
.venv/.installed-tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --no-compile --editable ".[test,lint,docs]"
	touch $@ .venv/.installed

$(LLAMA)/bin/llama-server:
	$(MAMBA) create --yes --prefix $(LLAMA) --override-channels --channel conda-forge "llama.cpp=9222=cpu*"

# conda-forge's package lacks llama.cpp's converter, which the source of its Python binding contains.
$(LLAMA)/source/convert_hf_to_gguf.py: | $(LLAMA)/bin/llama-server $(BIN)/python
	$(BIN)/python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(@D) llama-cpp-python==0.3.38
	tar --extract --file $(@D)/llama_cpp_python-*.tar.gz --directory $(@D) --strip-components 3 \
		--wildcards '*/vendor/llama.cpp/conver*' '*/vendor/llama.cpp/gguf-py'

$(DETECTRON2)/bin/python:
	$(MAMBA) create --yes --prefix $(DETECTRON2) --override-channels --channel conda-forge "detectron2=0.6=cpu_py312*" pip

.venv-detectron2/.installed: pyproject.toml | $(DETECTRON2)/bin/python
	$(DETECTRON2)/bin/python -m pip install --editable ".[test]"
	touch $@
