# `make run` and `make test` set up all they need in .venv. Pass options as ARGS="...".
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick lint benchmark

run: .venv/.ready
	$(BIN)/trainpick run $(ARGS)

test: .venv/.ready lint
	$(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

quick: .venv/.ready
	$(BIN)/pytest -n 2 -m "not slow" $(ARGS)

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: .venv/.ready
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[peers]"
	$(BIN)/python benchmarks/speed $(ARGS)

.venv/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
