.PHONY: name-models test-names privacy-table

NAME_MODELS := $(HOME)/.cache/driftline/names

# spaCy's models are not on PyPI; conda-forge has them.
name-models:
	@test -d $(NAME_MODELS)/xx_ent_wiki_sm || micromamba create --yes --quiet --no-deps --prefix $(NAME_MODELS) \
		--channel conda-forge spacy-model-en_core_web_sm spacy-model-fr_core_news_md spacy-model-xx_ent_wiki_sm

test-names: $(VENV)/.installed-dev name-models
	CI=true PYTHONPATH=$(NAME_MODELS) $(BIN)/pytest -m slow tests/privacy

privacy-table: $(VENV)/.installed-dev name-models
	PYTHONPATH=$(NAME_MODELS) $(BIN)/python -m tests.privacy.recall
