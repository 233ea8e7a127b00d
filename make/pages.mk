.PHONY: bench-pages

bench-pages: $(VENV)/.installed-dev
	$(BIN)/python -m tests.web.pages.speed
