PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The folder of other people's models and results; see docs/benchmarks/README.md.
REFERENCE ?=

.PHONY: demo test lint docs bench

demo: $(VENV)/.has-test
	$(BIN)/cagen-py generate --t 3 examples/spec.json
	$(BIN)/hpo sweep rf

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -n 2 --dist worksteal

lint: $(VENV)/.has-test $(VENV)/.has-lint $(VENV)/.has-bench
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.has-test
	$(BIN)/python docs/reference/write.py

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.size_report --run --results build/bench $(if $(REFERENCE),--reference "$(REFERENCE)")

$(VENV)/.has-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
