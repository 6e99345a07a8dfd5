PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/unidata demo

test: .venv/installed
	$(BIN)/pytest -q -n 2 --dist loadgroup

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python benchmarks/images.py
	$(BIN)/python benchmarks/traffic.py
	$(BIN)/python benchmarks/episodes.py
	$(BIN)/python benchmarks/change.py
	$(BIN)/python benchmarks/scaling.py

# The torch versions are the pair that the figures in docs/speed.md were measured with.
.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.14.1 torchvision==0.29.1 --editable ".[dev]"
	touch $@
