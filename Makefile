PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-broker test-local test-bounds lint speed

demo: .venv/installed-plot
	@$(BIN)/streambandit demo

# The broker's tests mostly wait, so the others run beside them.
test: lint
	$(MAKE) --jobs 2 --keep-going --output-sync test-broker test-local test-bounds

test-broker: .venv/installed-test
	$(BIN)/pytest -m broker

test-local: .venv/installed-test
	$(BIN)/pytest -m "not broker"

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
