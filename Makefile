# Each target does its own set-up. It needs Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
CLIENTS := .tools/clients
LOWEST := .tools/lowest
# Installs into the environment of the Python that is given. uv is quicker, where there is one.
# Compiling modules as they are first used is much quicker than compiling all at install.
ifeq ($(shell command -v uv),)
install = $(1) -m pip install --quiet --no-compile
else
install = uv pip install --quiet --python $(1)
endif
unexport PYTHONDONTWRITEBYTECODE

PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/pytest \
	--numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder

.PHONY: run quick test pytest lowest lint bench reproduce

run: .venv/.runtime
	$(BIN)/evenhand serve --demo

quick: .venv/.dev
	$(PYTEST) -m "not slow" tests/fairness tests/service

test:
	@$(MAKE) --no-print-directory --jobs=2 lint pytest

# One more worker than cores, since the tests of real processes spend part of their time waiting.
pytest: .venv/.dev $(CLIENTS)/.installed
	$(PYTEST) --numprocesses=$$(($$(getconf _NPROCESSORS_ONLN) + 1))

# The tests that need no other process, or those in ONLY,
# on the oldest dependencies that pyproject.toml allows.
lowest:
	uv venv --quiet --clear --python $(PYTHON) $(LOWEST)
	uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[imports]"
	uv pip install --quiet --python $(LOWEST) hypothesis openpyxl pandas psutil pytest pytest-xdist \
		skl2onnx xlwt oidc-provider-mock
	$(subst $(BIN),$(LOWEST)/bin,$(PYTEST)) $(or $(ONLY),tests/fairness tests/service)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ONLY)

reproduce: .venv/.dev
	$(BIN)/python -m benchmarks.reproduce

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Evenhand needs Python 3.11 or later: make PYTHON=..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/.%: requirements/%.txt pyproject.toml | $(BIN)/python
	@echo "Installing the $* dependencies..."
	$(call install,$(BIN)/python) --requirement $< --editable .
	touch $@

# The KServe and Triton clients pin versions that clash with ours. Where they cannot be
# installed, their test skips.
$(CLIENTS)/.installed: requirements/clients.txt
	$(PYTHON) -m venv --clear $(CLIENTS)
	-$(call install,$(CLIENTS)/bin/python) --requirement $< && touch $@
