"""The `privacy` section."""

import re
from typing import Annotated, Literal, Self

import regex
from pydantic import AfterValidator, BeforeValidator, model_validator

from driftline.config.base import OneOrMany, Section, nearest, problem

PATTERN_ENTITIES = (
    "API_KEY",
    "PASSWORD",
    "EMAIL_ADDRESS",
    "IBAN_CODE",
    "CREDIT_CARD",
    "US_SSN",
    "ACCOUNT_NUMBER",
    "IP_ADDRESS",
    "PHONE_NUMBER",
)
NAME_ENTITIES = ("PERSON", "LOCATION")
Language = Literal["en", "fr", "ru"]


def _entity(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise problem("an entity's name is 1 to 40 letters, digits and _, such as EMPLOYEE_ID")
    return name.upper()


def _pattern(pattern: str) -> str:
    try:
        if regex.compile(pattern).fullmatch(""):
            raise problem("the pattern matches empty text")
    except regex.error as error:
        raise problem(f"not a valid regular expression: {error}") from None
    return pattern


def _region(code: str) -> str:
    from phonenumbers import SUPPORTED_REGIONS

    if code.upper() not in SUPPORTED_REGIONS:
        raise problem("expected a country's two-letter ISO code, such as GB")
    return code.upper()


def _languages(value: object) -> object:
    return ["en", "fr", "ru"] if value is True else value or []


Entity = Annotated[str, AfterValidator(_entity)]


class PrivacyConfig(Section):
    """What is taken out of a sample before it is stored or shown to a model."""

    action: Literal["redact", "drop"] = "redact"
    """`drop` keeps no text of a trace with any finding."""
    patterns: dict[Entity, OneOrMany[Annotated[str, AfterValidator(_pattern)]]] = {}
    """Your own entities, each with one or more regular expressions. A group named `value` limits what is
    replaced."""
    allow: OneOrMany[str] = []
    """Values to leave, in any letter case; `*` stands for any text."""
    ignore: OneOrMany[Entity] = []
    """Entities not to look for."""
    phone_regions: OneOrMany[Annotated[str, AfterValidator(_region)]] = [
        "US",
        "GB",
        "DE",
        "FR",
        "IN",
        "BR",
        "RU",
    ]
    """Whose national formats count as a phone with no word beside them."""
    names: Annotated[OneOrMany[Language], BeforeValidator(_languages)] = []
    """Also find people and places, in any of `en`, `fr` and `ru`; `true` is all three. It needs the extra
    `names`, and `python -m spacy download` of `en_core_web_sm` (en), `xx_ent_wiki_sm` (en, ru) or
    `fr_core_news_md` (fr)."""

    @model_validator(mode="after")
    def _ignored_exist(self) -> Self:
        known = [*PATTERN_ENTITIES, *NAME_ENTITIES, *self.patterns]
        for number, entity in enumerate(self.ignore):
            if entity not in known:
                raise problem(f"unknown entity; {nearest(entity, known)}", "ignore", number)
        return self

    @property
    def entities(self) -> tuple[str, ...]:
        """What is looked for."""
        names = (*self.patterns, *PATTERN_ENTITIES, *(NAME_ENTITIES if self.names else ()))
        return tuple(name for name in dict.fromkeys(names) if name not in self.ignore)
