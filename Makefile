PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-oldest test-parity lint doc wheel

INSTALL_LATEST := $(BIN)/pip install --quiet --upgrade --upgrade-strategy eager

# Each environment is made on first use, and again when the requirements change.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL_LATEST) --editable .
	touch $@

# imbalanced-learn needs sklearn-compat, which caps scikit-learn below 1.10 though it works with
# 1.10. So scikit-learn is upgraded past that cap afterwards.
.venv/%-ready: .venv/ready
	$(INSTALL_LATEST) --editable ".[$*]"
	$(INSTALL_LATEST) --no-warn-conflicts scikit-learn
	touch $@

# Each required package at its lower bound.
OLDEST := $(shell sed -n '/^dependencies/,/^]/ s/^ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml)

.venv-oldest/ready: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/pip install --quiet $(OLDEST) --editable ".[test]"
	touch $@

# One thread each: the test processes fill the cores already.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST_ARGS := -m pytest --quiet --numprocesses 2 --dist loadfile

demo: .venv/ready
	$(BIN)/python examples/demo.py

test: .venv/test-ready
	$(PYTEST) $(BIN)/python $(PYTEST_ARGS)

test-oldest: .venv-oldest/ready
	$(PYTEST) .venv-oldest/bin/python $(PYTEST_ARGS)

test-parity: .venv/test-ready
	$(PYTEST) $(BIN)/python .ci/check_grid_parity.py

lint: .venv/test-ready .venv/lint-ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

doc: .venv/test-ready .venv/doc-ready
	$(BIN)/sphinx-build --quiet --fail-on-warning doc doc/_build/html

wheel: .venv/lint-ready
	$(BIN)/python -m build --outdir dist . > /dev/null
	$(BIN)/python .ci/check_distributions.py dist
