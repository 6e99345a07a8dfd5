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
	$(BIN)/lint-imports

# About half an hour, 16 GB of memory and 12 GB of disk. FOLDER=... times your own JPEGs in class folders.
bench: .venv-peers/installed
	.venv-peers/bin/python benchmarks/images.py $(if $(FOLDER),--folder "$(FOLDER)")
	.venv-peers/bin/python benchmarks/recipes.py $(if $(FOLDER),--folder "$(FOLDER)")
	.venv-peers/bin/python benchmarks/shards.py $(if $(FOLDER),--folder "$(FOLDER)")
	for name in traffic many_series episodes change core scaling wide; do .venv-peers/bin/python benchmarks/$$name.py || exit; done

.venv-peers/installed: benchmarks/install-peers | .venv/installed
	benchmarks/install-peers

# The torch versions are the pair that the figures in docs/speed.md were measured with.
.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.14.1 torchvision==0.29.1 --editable ".[dev]"
	touch $@
