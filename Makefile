PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench docs

demo: $(VENV)/core.stamp
	$(BIN)/faceplug eval

test: $(VENV)/all.stamp
	$(BIN)/pytest -n auto --dist loadgroup

lint: $(VENV)/all.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs FACEPLUG_DATA. ONLY=lbp runs the benchmarks with that word in their name.
bench: $(VENV)/all.stamp
	$(BIN)/python -m compileall -q core plugins protocols
	$(BIN)/python tests/benchmarks/run.py $(ONLY)

docs: $(VENV)/core.stamp
	$(BIN)/python docs/make_reference.py > docs/components.md

$(VENV)/core.stamp: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/all.stamp: $(VENV)/core.stamp
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test,lint]'
	touch $@
