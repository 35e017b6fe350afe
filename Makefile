PYTHON ?= python3
BIN := .venv/bin

.DELETE_ON_ERROR:
.PHONY: demo test test-spark test-mysql test-trino test-warehouses test-dbt test-install test-lowest lint bench bench-clean docs lock

demo: .venv/demo  ## Run, compare, alert and clean on the sample pipeline.
	@$(BIN)/python tasks/demo.py

test: .venv/dev  ## The main suite. Tests of a server that is not installed are skipped.
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

test-spark: .venv/spark  ## The conformance suite on Spark SQL; needs Java 17.
	$(BIN)/pytest -m spark

test-mysql test-trino: test-%: .venv/dev  ## The tests on that server, which micromamba installs.
	$(BIN)/python -m tests.conda_servers install $*
	$(BIN)/pytest -m $*

test-dbt: .venv/dbt/bin/dbt  ## dq run beside a real dbt build, for 50 rounds of each.
	DQ_TEST_DBT="$(CURDIR)/$<" $(BIN)/pytest -m dbt

test-warehouses: .venv/warehouse/made  ## BigQuery's and Snowflake's drivers, on stand-ins.
	.venv/warehouse/bin/pytest -m warehouse $(addprefix tests/conformance/test_,traps.py tables.py warehouses.py)

test-install: .venv/dev  ## Install from a wheel and from a git URL, and run the example.
	$(BIN)/pytest -m install

test-lowest: .venv/lowest.txt  ## The tests at the lowest declared versions. Choose with: TESTS=tests/run
	.venv/lowest/bin/pytest --numprocesses auto --maxprocesses 4 $(TESTS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev  ## Time dq beside its peers. Choose with: make bench WORKLOADS="start keys-parquet"
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m tests.benchmarks $(WORKLOADS)

bench-clean: .venv/dev  ## Score the repair search. Choose with: make bench-clean PART="public FOLDER"
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m tests.benchmarks.cleaning $(or $(PART),generated)

docs: .venv/dev  ## Rewrite the pages that are generated from the code.
	$(BIN)/python -m tests.docs.methods_page
	$(BIN)/python -m tests.conformance.support

lock: .venv/dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --group spark --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file requirements.lock

INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"

.venv/demo: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable ".[postgresql]" --group dev
	@touch $@

.venv/spark: .venv/dev
	$(INSTALL) --group spark
	@touch $@

# From 1.12 on, installing dbt downloads a program from outside the package index.
.venv/dbt/bin/dbt: | .venv/dev
	$(BIN)/uv venv --quiet --clear .venv/dbt
	$(BIN)/uv pip install --quiet --python .venv/dbt "dbt-core~=1.11.0" "dbt-postgres~=1.11.0"

.venv/warehouse/made: .venv/dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --editable . --group warehouse
	@touch $@

.venv/lowest.txt: .venv/dev
	$(BIN)/uv venv --quiet --clear --python 3.11 .venv/lowest
	$(BIN)/uv pip compile pyproject.toml --all-extras --resolution lowest-direct --upgrade \
		--python .venv/lowest --quiet --output-file $@
	$(BIN)/uv pip install --quiet --python .venv/lowest --constraint $@ \
		--editable ".[postgresql]" --group dev
