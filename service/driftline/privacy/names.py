"""People and places, found by spaCy's models. Nothing is downloaded here."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from driftline.errors import ConfigError

# Two small models miss different names, so a language may use both.
MODELS = {
    "en": ("en_core_web_sm", "xx_ent_wiki_sm"),
    "fr": ("fr_core_news_md",),
    "ru": ("xx_ent_wiki_sm",),
}
_ENTITIES = {"PERSON": "PERSON", "PER": "PERSON", "GPE": "LOCATION", "LOC": "LOCATION", "FAC": "LOCATION"}
_SIGNS = {
    "en": re.compile(r"(?i)\b(?:the|is|and|of|to|my|you|i|it|for|with)\b"),
    "fr": re.compile(r"(?i)\b(?:le|la|les|est|et|des|du|une?|je|vous|à|mon|pour|suis|bonjour|merci)\b"),
    "ru": re.compile(r"[А-Яа-яЁё]{2,}"),
}
_NAME = r"[A-ZÀ-ÖØ-ÞĀ-žА-ЯЁ][\w'’-]+"
_INTRODUCED = re.compile(
    r"(?:(?i:\bmy name is|\b(?:first|last|full|sur)[ _]?name\W{1,4}|\bje m['’]appelle|\bменя зовут)"
    rf"|\b(?:Name:|Mrs?\.?|Ms\.?|Dr\.?|Mme)) ?({_NAME}(?: (?:[A-Z]\.? )?{_NAME}){{0,2}})"
)
_PIECE = re.compile(r".{1,5000}(?:\s|\Z)|.{1,5000}", re.DOTALL)
_lock = threading.Lock()  # a model's memory zone is for one thread at a time


@cache
def _model(name: str) -> Any:
    import spacy

    try:
        model = spacy.load(
            name, exclude=["tagger", "morphologizer", "parser", "attribute_ruler", "lemmatizer"]
        )
    except OSError:
        raise ConfigError(
            f"privacy.names: the spaCy model {name} is not installed; run: python -m spacy download {name}"
        ) from None
    if "tok2vec" in model.pipe_names and not model.get_pipe("tok2vec").listening_components:  # type: ignore[attr-defined]
        model.remove_pipe("tok2vec")
    return model


class Names:
    """Loads the models at once, so that a missing one stops the start and not a trace."""

    def __init__(self, languages: Sequence[str]) -> None:
        self._models = {language: [_model(name) for name in MODELS[language]] for language in languages}

    def pieces(self, text: str) -> Iterator[list[tuple[int, int, str]]]:
        """The findings of each stretch of the text in turn."""
        if " " not in text and not (text[:1].isupper() and text.isalpha()):
            return  # an id or a keyword
        for piece in _PIECE.finditer(text):
            found = [(*match.span(1), "PERSON") for match in _INTRODUCED.finditer(piece[0])]
            language = max(self._models, key=lambda language: len(_SIGNS[language].findall(piece[0])))
            for model in self._models[language]:
                # Outside a zone, spaCy keeps every new word for ever.
                with _lock, model.memory_zone():
                    found += [
                        (entity.start_char, entity.end_char, _ENTITIES[entity.label_])
                        for entity in model(piece[0]).ents
                        if entity.label_ in _ENTITIES and not re.search(r"[@_=]|^\S*\d", entity.text)
                    ]
            yield [(piece.start() + start, piece.start() + end, entity) for start, end, entity in found]
