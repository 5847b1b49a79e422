PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-bounds lint speed

demo: .venv/installed-plot
	@$(BIN)/streambandit demo

test: lint test-bounds
	$(BIN)/pytest

# Compiled code checks no index unless it is asked to, and then it is slower.
test-bounds: .venv/installed-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/library

lint: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

speed: .venv/installed-test .venv/installed-benchmark
	$(BIN)/python benchmarks/speed.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The stem names the extra to install.
.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
