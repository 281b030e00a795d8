PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint bench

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
