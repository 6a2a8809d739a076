# `make run` and `make test` do all the set-up that they need on Debian or Ubuntu.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: run ui test lint system-libraries browser

# The main job. On your own parts: make run ARGS=/data/library
run: .venv/installed
	$(BIN)/partsight run $(ARGS)

ui: .venv/installed
	$(BIN)/partsight ui $(ARGS)

test: .venv/installed-dev browser
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

.venv/installed: pyproject.toml | $(BIN)/pip system-libraries
	$(BIN)/pip install -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip system-libraries
	$(BIN)/pip install -e ".[dev]"
	touch $@ .venv/installed

$(BIN)/pip:
	.ci/create-environment "$(PYTHON)"

system-libraries:
	@.ci/install-system-libraries

# Playwright drives the system's Chromium, so it downloads no browser of its own.
browser:
	@command -v chromium >/dev/null || .ci/install-system-libraries chromium
