PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test unit lint install

demo: install
	$(BIN)/abovefold demo --out build/demo

test: lint unit
	OMP_NUM_THREADS=1 $(BIN)/pytest --ignore tests/unit --numprocesses 2 --dist loadfile

unit: install
	$(BIN)/pytest tests/unit

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[train,reader,dev]"
	@touch $@
