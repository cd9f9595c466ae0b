PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml requirements.txt $(wildcard */*/locale/*/*/*.po */*/*/locale/*/*/*.po)

# Without cached bytecode, each of the many commands that the tests run would start slowly.
unexport PYTHONDONTWRITEBYTECODE

# xdist would otherwise start the files with most tests first, and not those marked `long`.
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-slow test-postgres check check-systems install pins

demo: .venv/installed
	$(BIN)/metaphorum demo $(ARGS)

test: .venv/installed-dev
	$(PYTEST) -m "not slow and not gpu" $(ARGS)

test-slow: .venv/installed-dev
	$(PYTEST) -m "slow and not gpu" $(ARGS)

test-postgres: .venv/installed-dev
	$(PYTEST) --postgres -m "database and not gpu" $(ARGS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	METAPHORUM_HOME=.venv/home $(BIN)/python manage.py makemigrations --check --dry-run
	METAPHORUM_HOME=.venv/home $(BIN)/mypy

# Each system takes a run of its own, too slow for `check`.
check-systems: .venv/installed-dev
	for system in win32 darwin; do \
		METAPHORUM_HOME=.venv/home $(BIN)/mypy --platform $$system --cache-dir .mypy_cache/$$system || exit; \
	done

install: .venv/installed

# Rewrites both requirements files from what .venv holds.
pins:
	$(BIN)/python .ci/pins.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	npm install --silent --prefix .venv axe-core@4.14.1 || echo "No npm: accessibility tests will skip."
	touch $@
