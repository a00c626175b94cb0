# Needs only make and Python (docs/install.md). As in: make study CORES=8 ARGS="--config replicates=20"
PYTHON ?= python3
CORES ?= all
# Extras of pyproject.toml that a study's methods need, as in EXTRAS=competitors.
EXTRAS ?=
BIN := .venv/bin

extras = $(addprefix .venv/.extra-,$(1))

.PHONY: study quick test lint docs readme bench pins

study: .venv/.installed $(call extras,$(EXTRAS))
	$(BIN)/snakemake --cores $(CORES) $(ARGS)

quick: .venv/.installed $(call extras,$(EXTRAS))
	$(BIN)/snakemake --cores $(CORES) --configfile config/quick.yaml $(ARGS)

test: $(call extras,test)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(call extras,lint)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: $(call extras,docs)
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/manual $(ARGS)
	@echo "Open build/manual/docs/index.html"

# Rewrites the README's results. With ARGS=--check, fails if they are not what the code gives.
readme: .venv/.installed
	$(BIN)/python docs/readme_results.py $(ARGS)

bench: $(call extras,competitors bench)
	$(BIN)/python benchmarks/peers.py $(ARGS)

# One list of versions that holds for every supported Python.
pins: .venv/.created
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt $(ARGS)

# Each stamp is written last, so an interrupted install is done again.
define install
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable "$(1)"
	$(BIN)/python -m compileall -q src
	touch .venv/.installed $@
endef

.venv/.installed: pyproject.toml constraints.txt | .venv/.created
	$(call install,.)

.venv/.extra-%: pyproject.toml constraints.txt | .venv/.created
	$(call install,.[$*])

.venv/.created:
	@$(PYTHON) tools/check_python.py
	$(PYTHON) -m venv .venv
	touch $@

.NOTPARALLEL:
