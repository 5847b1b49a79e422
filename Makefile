PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint speed

demo: .venv/installed-plot
	@$(BIN)/streambandit demo

test: lint
	$(BIN)/pytest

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
