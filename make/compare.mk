.PHONY: test-false-differences

test-false-differences: $(VENV)/.installed-dev
	$(BIN)/pytest -m slow -s tests/evalsets/compare
