PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test fuzz lint bench bench-peers clean

demo: $(VENV)/.has-core
	$(BIN)/python -m sot demo

test: $(VENV)/.has-test $(VENV)/.has-ecosystem
	$(BIN)/python -m pytest -q -n auto $(PYTEST_ARGS)

fuzz: $(VENV)/.has-core
	$(BIN)/python -m tests.fuzz $(FUZZ_ARGS)

lint: $(VENV)/.has-lint $(VENV)/.has-ecosystem
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.has-ecosystem
	$(BIN)/python -m benchmarks.race benchmarks/workloads $(RACE_ARGS)

bench-peers: $(VENV)/.has-peers
	$(BIN)/python -m benchmarks.race benchmarks/textbook --engines sot,numba-port,jax-port $(RACE_ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.has-core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One stamp for each optional extra in pyproject.toml.
$(VENV)/.has-%: $(VENV)/.has-core
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
