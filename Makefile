# .venv has the Python of .python-version. Paddle has no build for that yet, so .venv-paddle has an older one.
PYTHON ?= python$(shell cat .python-version)
PADDLE_PYTHON ?= PYENV_VERSION=3.13 python3.13
BIN := .venv/bin
PYTEST := pytest -q -n 2 --dist loadgroup

.PHONY: demo test lint bench environments

demo: .venv/installed
	$(BIN)/unidata demo

environments: .venv/installed .venv-paddle/installed

test: environments
	$(BIN)/$(PYTEST) -m "not paddle"
	.venv-paddle/bin/$(PYTEST) -m paddle

lint: environments
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.venv-paddle/bin/mypy
	$(BIN)/lint-imports

# Rewrites the tables of docs/speed.md. FOLDER=... has real JPEGs, and PAIRS=... real pairs in A, B and label.
bench: .venv-peers/installed
	.venv-peers/bin/python benchmarks/run.py $(if $(FOLDER),--folder "$(FOLDER)") $(if $(PAIRS),--pairs "$(PAIRS)")

.venv-peers/installed: benchmarks/install-peers | .venv-paddle/installed
	benchmarks/install-peers

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

.venv-paddle/installed: pyproject.toml
	test -x .venv-paddle/bin/pip || $(PADDLE_PYTHON) -m venv .venv-paddle
	.venv-paddle/bin/pip install --quiet --editable ".[dev,paddle]"
	touch $@
