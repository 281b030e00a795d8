PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint bench soak

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# mypy finds the package through the link, because the checkout's root is the package.
.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	mkdir -p .venv/src
	ln -sfn ../.. .venv/src/framebank
	touch $@

demo: install
	$(BIN)/framebank demo

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

soak: .venv/installed-dev
	$(BIN)/python -m benchmarks.soak
	for round in 1 2 3; do $(BIN)/pytest -q tests/orchestration/cli/test_faults.py tests/pipelines/test_dask.py || exit 1; done
