PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml requirements.txt $(wildcard */*/locale/*/*/*.po */*/*/locale/*/*/*.po)

# Without cached bytecode, each of the many commands that the tests run would start slowly.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test check install pins

demo: .venv/installed
	$(BIN)/metaphorum demo $(ARGS)

# xdist would otherwise start the files with most tests first, and not those marked `long`.
test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	METAPHORUM_HOME=.venv/home $(BIN)/python manage.py makemigrations --check --dry-run
	METAPHORUM_HOME=.venv/home $(BIN)/mypy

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
