# Needs only make and Python 3.11 or later. As in: make study CORES=8 ARGS="--config replicates=20"
PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: study quick test lint bench pins

study: .venv/.extra-competitors
	$(BIN)/snakemake --cores $(CORES) $(ARGS)

quick: .venv/.extra-competitors
	$(BIN)/snakemake --cores $(CORES) --configfile config/quick.yaml $(ARGS)

test: .venv/.extra-competitors .venv/.extra-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: .venv/.extra-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: .venv/.extra-competitors .venv/.extra-bench
	$(BIN)/python benchmarks/peers.py $(ARGS)

# One list of versions that holds for every supported Python.
pins: .venv/.created
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt $(ARGS)

# Each stamp is written last, so an interrupted install is done again.
.venv/.extra-%: pyproject.toml constraints.txt | .venv/.created
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.created:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	touch $@

.NOTPARALLEL:
