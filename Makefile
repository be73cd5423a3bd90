# Each target but gpu-check installs what it needs into $(VENV) first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Packages are installed without bytecode, so each new process would compile them again unless it may be saved.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs pictures gpu-check

demo: $(VENV)/demo.installed
	$(BIN)/python examples/demo.py

# Each worker has a core, so the threads of BLAS and OpenMP would only spin.
test: $(VENV)/test.installed
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=auto --dist=worksteal $(ARGS)

lint: $(VENV)/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/docs.installed
	$(BIN)/mkdocs build

pictures: $(VENV)/docs.installed
	$(BIN)/python docs/pictures.py

# With the packages that $(PYTHON) has, since machines with a GPU are often offline.
gpu-check:
	$(PYTHON) -m tests.gpu_check $(ARGS)

$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[$*]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
