PYTHON ?= python3
BIN := .venv/bin
# Byte-compiling all of PyTorch would double the install time, so modules are compiled and cached on first import.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest -q --numprocesses 2 --dist loadgroup

.PHONY: run test test-quick lint screenshots

# The lanes are named, so that this never spends money, whatever the user has configured.
run: .venv/for-running
	@$(BIN)/streamrace local:HuggingFaceTB/SmolLM2-135M-Instruct local:HuggingFaceTB/SmolLM2-360M-Instruct \
		--prompt "Why is the sky blue?"

test: .venv/for-testing
	$(PYTEST)

test-quick: .venv/for-testing
	$(PYTEST) -m "not downloads and not slow"

lint: .venv/for-testing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

screenshots: .venv/for-testing
	$(BIN)/python screenshots/remake.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("streamrace needs Python 3.11 or newer: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/for-running: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing streamrace and PyTorch into .venv. This takes a few minutes, once."
	$(INSTALL) ".[local]"
	@touch $@

.venv/for-testing: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[local,ray,vertex,voice,dev]"
	@touch $@ .venv/for-running
