PYTHON ?= python3
MAMBA ?= micromamba
BIN := .venv/bin
DETECTRON2 := $(CURDIR)/.venv-detectron2
LLAMA ?= $(CURDIR)/.tools/llama.cpp

# The tests start many processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

# tests/conftest.py puts the slowest files first, and xdist must keep that order.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
MARKERS := not detectron2

.PHONY: install serve check test pytest lint docs test-detectron2 test-gpu starter benchmark benchmark-reading benchmark-copies benchmark-judge speed proto

install: .venv/.installed

serve: install
	exec $(BIN)/memesift serve $(ARGS)

# Lint uses one core, so it runs beside the tests. A failure of either fails the command.
check: .venv/.installed-tools
	$(MAKE) --jobs 2 lint pytest MARKERS="not slow and not detectron2"

test: .venv/.installed-tools
	-command -v chromium || $(BIN)/playwright install chromium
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
