PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile

# Without cached bytecode, each process would spend seconds compiling its libraries.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick test-long lint format kafka bench test-llama

# The product alone, so that the demo starts sooner.
$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	@touch $@

demo: $(VENV)/.installed
	$(BIN)/driftline demo

test: $(VENV)/.installed-dev
	$(PYTEST)

test-quick: $(VENV)/.installed-dev
	$(PYTEST) --ignore tests/integration -m 'not servers and not slow and not long'

test-long: $(VENV)/.installed-dev
	$(PYTEST) -m 'long and not slow'

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

kafka:
	@exec $(PYTHON) -m tools.servers.kafka

bench: $(VENV)/.installed-dev
	-@$(MAKE) --no-print-directory name-models
	PYTHONPATH=$(NAME_MODELS) $(BIN)/python -m tools.bench.bench $(PARTS)

test-llama: $(VENV)/.installed-dev
	$(BIN)/uv pip install --quiet --python $(BIN)/python gguf huggingface-hub
	CI=true $(BIN)/pytest -m slow -s tests/integration/llama

include $(wildcard make/*.mk)
