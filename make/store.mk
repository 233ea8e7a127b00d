.PHONY: store-format

# Only for a format that has not been released: the file is the proof that users' stores still open.
store-format: $(VENV)/.installed-dev
	$(BIN)/python -m tests.store.formats.generate
