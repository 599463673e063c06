PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-oldest test-parity lint doc wheel

# Each environment is made on first use, and again when the requirements change.
.venv/ready: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/%-ready: .venv/ready
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@

# The lower bounds in setup.cfg of the four packages that compute.
OLDEST := scikit-learn==1.7.0 numpy==1.26.0 scipy==1.12.0 joblib==1.5.0
# The newest PyArrow refuses NumPy 1 on import, without saying so in its requirements.
OLDEST += "pyarrow<23"

.venv-oldest/ready: setup.cfg Makefile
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
