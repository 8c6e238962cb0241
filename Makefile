PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint

# Train, export, build firmware, stream over serial and compare. Two signals are forecast, by a trained model and
# then by RLMS from nothing. A driven plant runs on its input alone, and a pump's fault raises an alarm.
demo: .venv/installed
	$(BIN)/python -m host.train --system lorenz --export
	$(BIN)/python -m hil out/lorenz --system lorenz --learner off --horizon 200 --every 20 --samples 4000
	$(BIN)/python -m hil --system lorenz --learner rlms --board microbit --report out/lorenz/rlms.html
	$(BIN)/python -m host.train --system mackey-glass --export
	$(BIN)/python -m hil out/mackey-glass --system mackey-glass --board microbit --horizon 50 --every 10
	$(BIN)/python -m hil --system mackey-glass --learner rlms --report out/mackey-glass/rlms.html
	$(BIN)/python -m host.train --system duffing --export
	$(BIN)/python -m hil out/duffing --system duffing --free-run 50 --board pico
	$(BIN)/python examples/pump/simulate.py out/pump-logs
	$(BIN)/python -m host.train --data out/pump-logs/pump.csv --export
	$(BIN)/python -m hil out/pump --data out/pump-logs/faulty.csv --labels fault

test: lint
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

lint: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-test: .venv/installed
	$(INSTALL) --editable ".[test]"
	$(INSTALL) --upgrade --target typings micropython-rp2-stubs
	touch $@
