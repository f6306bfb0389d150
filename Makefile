# PYENV_VERSION lets pyenv find this Python too. Without pyenv it does nothing.
VERSION := $(shell cat .python-version)
PYTHON ?= PYENV_VERSION=$(VERSION) python$(VERSION)
VENV ?= .venv
BIN = $(VENV)/bin
DEVICE ?= gpu

.PHONY: demo studio test lint lint-js release-check gpu-check

demo: $(VENV)/.installed
	$(BIN)/uscm demo --out demo

studio: demo
	$(BIN)/uscm serve --run demo/run --data demo/data --looks demo/looks.jsonl --verdicts demo/verdicts.jsonl --open

release-check: $(VENV)/.installed
	$(BIN)/pytest --numprocesses 2 -m release

gpu-check: $(VENV)/.installed
	if nvidia-smi --list-gpus 2>/dev/null; then $(BIN)/pip install --quiet --editable '.[cuda]'; fi
	$(BIN)/python benchmarks/gpu_check.py --device $(DEVICE)

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lint-js:
	npm install --prefix .ci --no-package-lock --no-audit --no-fund --loglevel error
	.ci/node_modules/.bin/eslint --config .ci/eslint.config.js --max-warnings 0 uscm_jax

$(VENV)/.installed: pyproject.toml .python-version
	@$(PYTHON) -c '' 2>/dev/null || { echo "Python $(VERSION) is missing, and array-record has no build for a later one; install it, or give PYTHON=/path/to/python$(VERSION)" >&2; exit 1; }
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	@$(BIN)/python -V | grep -qxF "$$($(PYTHON) -V)" || { echo "$(VENV) has another Python; delete it, and run make again" >&2; exit 1; }
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable '.[dev]'
	touch $@
