# Needs Python 3.11 or newer, and builds .venv from requirements.lock.
# `make test VENV=<prefix>` uses an environment that you manage yourself instead, such as conda's.
PYTHON ?= python3
VENV := .venv
RUN := "$(VENV)/bin/python" -m
PYTEST := $(RUN) pytest

# The pixels of a figure are comparable only between equal builds of matplotlib.
ifeq ($(VENV),.venv)
READY := .venv/.installed
PIXELS := --pixels
endif

.PHONY: figures test lab site lint bench targets test-browser test-install lock

figures: $(READY)
	$(RUN) hubknn.runner reproduce --in-place

test: $(READY)
	$(PYTEST) --nbval $(PIXELS) --doctest-modules -n 2 --dist loadfile notebooks tests hubknn

lab: $(READY)
	$(RUN) hubknn.runner.lab

site: $(READY)
	rm -rf site
	$(RUN) sphinx --quiet --fail-on-warning --conf-dir docs/book . site
	@echo "Open site/index.html in a browser."

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

bench: $(READY)
	$(RUN) benchmarks

targets: $(READY)
	$(RUN) benchmarks.quality

test-browser: site
	$(PYTEST) -m browser tests/test_browser.py tests/test_site.py

test-install: $(READY)
	$(PYTEST) -m installation tests/test_installation.py

# Needs uv. Keeps the locked versions where pyproject.toml allows them.
lock:
	uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--fork-strategy fewest --no-header --no-annotate --output-file requirements.lock

.venv/.installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Set PYTHON to 3.11 or newer.")'
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet --no-deps --requirement requirements.lock
	$(RUN) pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
