PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PYTEST := OMP_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 $(BIN)/pytest --numprocesses 2

.PHONY: help setup demo test test-slow test-all test-system lint field bench flash rollback firmware clean

help:
	@echo "make demo    simulate a bridge, train, watch the gateway flag corrosion, and write a report"
	@echo "make test    run the quick tests"
	@echo "make test-all  also the slow ones: installs, the browser, the firmware, and those in real time"
	@echo "make field [FETCHED=folder]  the scorecard over every real structure"
	@echo "make lint    ruff, mypy and import-linter"
	@echo "make bench [PARTS=kernels]  time every function and command beside its peers"
	@echo "make flash HOST=... [MODEL=...] [CONFIG=...] [DRY_RUN=1]  install or upgrade gateways over ssh"
	@echo "make rollback HOST=...  go back to the release before"
	@echo "make test-system  test the service on a real systemd, and on ARM under emulation (as root)"
	@echo "make firmware  build the Arduino bridge"

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements-edge.txt requirements-train.txt hw/ni/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	@echo "Installing kingpost and TensorFlow into $(VENV) (about 3 GB, once)"
	$(BIN)/python -m pip install --quiet --editable ".[train,ni]" --group dev
	touch $@

demo: setup
	$(BIN)/kingpost demo build/demo

test: setup
	$(PYTEST) --dist worksteal --ignore tests/system -m "not slow"

test-slow: setup
	$(PYTEST) --dist worksteal --ignore tests/system -m slow

test-all: test test-slow

test-system: setup
	.ci/packages system
	CI=true $(PYTEST) --dist loadfile tests/system -m "not hardware"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python benchmarks/speed.py $(PARTS)

field: setup
	$(BIN)/python benchmarks/field.py $(if $(FETCHED),--fetched "$(FETCHED)")

# HOST may be a list. In MODEL and CONFIG, {host} stands for each host's name.
REMOTE = $(or $(HOST),$(error give HOST=user@gateway)) $(if $(SSH),--ssh "$(SSH)") $(if $(DRY_RUN),--dry-run)

flash: setup
	@$(BIN)/kingpost flash $(REMOTE) $(if $(MODEL),--model "$(MODEL)") $(if $(CONFIG),--config "$(CONFIG)")

rollback: setup
	@$(BIN)/kingpost rollback $(REMOTE)

firmware:
	$(MAKE) -C hw/firmware

clean:
	rm -rf build dist *.egg-info
