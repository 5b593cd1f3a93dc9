# make demo | test | lint | record | bench | superset | dashboards | docs
#
#   PG=17              PostgreSQL's major version (default: the installed one, else the newest)
#   DBT=1.10           dbt-core 1.10, 1.11 or 1.12 (the default)
#   PYTHON=path        the interpreter (default: python3.14, or python3.13 for an older dbt)
#   ELEMENTARY=0.25.1  another release than integration_tests/packages.yml pins
#   OFFLINE=1          never download dbt packages; use what ~/.cache/warehouse_ops/dbt_packages holds
#   ARGS="..."         passed on to the command, such as `make demo ARGS=--keep`

DBT ?= 1.12
IS_OLDER := $(filter-out 1.12,$(DBT))
# The newest that each dbt runs on.
PYTHON ?= python$(if $(IS_OLDER),3.13,$(shell cat .python-version))
export PG ELEMENTARY OFFLINE

ifeq ($(filter $(DBT),1.10 1.11 1.12),)
$(error DBT must be 1.10, 1.11 or 1.12, not "$(DBT)")
endif

VENV := .venv$(if $(IS_OLDER),-dbt-$(DBT))
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: demo test lint record bench superset dashboards docs

demo: $(READY)
	@$(BIN)/python -m integration_tests.demo $(ARGS)

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/sqlfluff lint --processes 2 .

record: $(READY)
	$(BIN)/python -m integration_tests.record $(ARGS)

docs: $(READY)
	$(BIN)/python -m integration_tests.reference

bench: $(READY)
	$(BIN)/python -m integration_tests.bench $(ARGS)

superset: $(READY)
	$(BIN)/python -m integration_tests.superset_check $(ARGS)

dashboards: $(READY)
	$(BIN)/python -m integration_tests.card_queries $(ARGS)

$(READY): pyproject.toml .python-version
	@echo "Installing dbt $(DBT) and the test tools into $(VENV)"
	@$(PYTHON) -m venv --clear $(VENV)
	@$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@$(BIN)/python -m pip install --quiet --editable . --group dev --group dbt-$(DBT) $(if $(IS_OLDER),,--group lint)
	@touch $@
