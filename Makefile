PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# The pins are those of Python 3.11, which has an older JAX; later Pythons take the newest.
PINS = $(shell $(PYTHON) -c 'import sys; print("-c constraints.txt" * (sys.version_info < (3, 12)))')

.PHONY: demo studio test lint release-check gpu-check

demo: $(VENV)/.installed
	$(BIN)/uscm demo --out demo

studio: demo
	$(BIN)/uscm serve --run demo/run --data demo/data --looks demo/looks.jsonl --verdicts demo/verdicts.jsonl --open

release-check: $(VENV)/.installed
	$(BIN)/pytest --numprocesses 2 -m release

gpu-check: $(VENV)/.installed
	$(BIN)/python benchmarks/gpu_check.py

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(PINS) --editable '.[dev]'
	touch $@
