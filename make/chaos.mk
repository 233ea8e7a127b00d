.PHONY: chaos

chaos: $(VENV)/.installed-dev
	CI=true $(BIN)/pytest -m slow -s tests/integration/chaos
