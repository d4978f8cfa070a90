# Each target makes its own virtual environment on first use. PYTHON3 chooses the interpreter for that.
PYTHON3 ?= python3
VENV ?= .venv
PYTHON = $(abspath $(VENV))/bin/python
export ORT_DISABLE_TELEMETRY = 1

.PHONY: demo test lint test-methods test-arm test-gateway test-home-assistant accuracy speed

demo: $(VENV)/.train
	"$(PYTHON)" -m edgeloc demo demo
	cd demo && PATH="$(abspath $(VENV))/bin:$$PATH" edgeloc predict scan.json

# The tests fill every core, so more threads or workers within a test would only get in each other's way.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 LOKY_MAX_CPU_COUNT=1 "$(PYTHON)" -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.dev
	"$(PYTHON)" -m ruff check .
	"$(PYTHON)" -m ruff format --check .
	"$(PYTHON)" -m mypy --strict

test-methods: $(VENV)/.train
	"$(PYTHON)" -m tests.every_method

test-arm: $(VENV)/.dev
	"$(PYTHON)" -m tests.arm.run

test-gateway: $(VENV)/.dev
	"$(PYTHON)" -m tests.gateway_vm.run

test-home-assistant: $(VENV)/.dev
	"$(PYTHON)" -m tests.home_assistant.run

accuracy speed: $(VENV)/.dev
	"$(PYTHON)" -m benchmarks.$@

$(VENV)/.train $(VENV)/.dev: $(VENV)/.%: pyproject.toml
	$(PYTHON3) -m venv $(VENV)
	"$(PYTHON)" -m pip install --quiet --editable ".[$*]"
	touch $@
