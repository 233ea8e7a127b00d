.PHONY: test-year

test-year: $(VENV)/.installed-dev
	$(BIN)/pytest -m slow -s tests/evalsets/private
