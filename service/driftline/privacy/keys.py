"""What the name of a key, a column or a tag tells of the value under it."""

import re

from driftline.privacy.placeholders import is_no_secret, is_placeholder

OTHER_WORDS = ("kennwort", "wachtwoord", "senha", "密码", "密碼", "パスワード", "비밀번호")
PASSWORD_LABEL = (
    "pass(?:word|wd|phrase|code|wort)|pwd|mot de passe|contraseña|пароль"
    rf"|(?!(?<=[a-z])senha)(?:{'|'.join(OTHER_WORDS)})"  # a "resenha" is a review
)
PASSWORD_STARTS = ("pass", "pwd", "mot de passe", "contrase", "пароль", *OTHER_WORDS)
_DOUBTFUL_KINDS = "encryption|signing|master|shared|auth"  # as often an algorithm's, a door's or a join's
KINDS_OF_KEY = f"api|access|secret|private|account|subscription|license|{_DOUBTFUL_KINDS}"
WHICH = (
    r"(?:(?<!token)\d|_\d|[_-]?(?:new|old|confirm(?:ation)?|repeat|again|prod(?:uction)?|staging|dev|base))"
)
"""What may end the name of a secret, as in `password2` and `API_KEY_PROD`. An exchange's `token0` is none."""
ACCOUNT_LABEL = (
    r"(?:(?:account|acct\.?|a/c)[ _.-]?(?:(?:numbers?|num|no|nr)(?![a-z])|#)"
    r"|konto-?n(?:ummer|r)|n[uúÚ]m[eéÉ]ro de c(?:ompte|uenta))"
)
ACCOUNT_STARTS = (
    *(f"account{gap}{end}" for gap in ("", *" _.-") for end in ("nu", "no", "nr", "#")),
    *("acct", "a/c", "konton", "konto-n", "numéro de c", "número de c", "numero de c"),
)
"""Where to try `ACCOUNT_LABEL`: not at "account" itself, which so many ordinary texts hold."""
# A date in digits alone can't be told from an account's number.
_DATE = r"\d\d?-(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)-(?:19|20)\d\d(?!-?\d)"
_MASKED = r"[Xx]{3}|[Xx]{2}-?\d{4}(?!\d)"
_OTHER_CODE = r"(?:ISO|RFC|ERR|HTTP)-?\d{4,5}(?!\d)|(?:FY|Q[1-4])-?20\d\d(?!\d)"
ACCOUNT_NUMBER = (
    rf"(?!{_DATE}|{_MASKED}|{_OTHER_CODE})(?-i:"
    r"(?=(?:[ -]?\d){6}|[A-Z]{1,4}(?:[ -]?\d){6})(?:\d{2,5}|[A-Z]{1,4}\d{0,4})(?: \d{2,12}){1,5}"
    r"|(?=(?:[A-Z-]{0,8}\d){4})[A-Z\d](?:-?[A-Z\d]){5,33}(?![a-z\d])"
    r"|(?=(?:[A-Za-z-]{0,8}\d){6})[A-Za-z\d](?:-?[A-Za-z\d]){5,33})"  # with fewer, it may be a variable
)

_PASSWORD = rf"{PASSWORD_LABEL}|(?<![a-z])(?:pin|(?:card)?cv[vc]2?|security.?code)"
_KEY = rf"(?:{KINDS_OF_KEY})[ _-]?key|token|secret|cookie"
_SECRET = re.compile(rf"(?:({_PASSWORD})|(?<![a-z])(pass|pw)|{_KEY}){WHICH}?\]?$")
_DOUBTFUL_KEY = re.compile(rf"(?i)(?:{_DOUBTFUL_KINDS})[ _-]?key")
_GENERATED = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{8}|\S{20}")
_ONE_OF_MANY = re.compile(r"(?:pin|secret|cookie)_?\d")  # as often a circuit's, a story's or a baker's
_HOLDS_SECRETS = re.compile(rf"(?:({_PASSWORD})|{_KEY})s?(?:\.[^.]*)*?\.([^.]*)$")
_PERSONAL = rf"{ACCOUNT_LABEL}|contact.?n[uo]|phone|mobil|tel|fax|cell|msisdn|ssn|social|card|pan|cc"
_LEADS = re.compile(
    rf"{_PERSONAL}|version|release|build|order|invoice|isbn|tracking|sku|serial|auth(?:orization|$)"
    r"|(?:first|last|full|sur|customer).?name|(?:credentials?|psk)$"
)
_TELLING = re.compile(
    rf"{_LEADS.pattern}|{'|'.join(PASSWORD_STARTS)}|pw|pin|cv[vc]|security|key|token|secret|cookie"
)
_PASSED_ON = re.compile(
    rf"(?:{_PASSWORD}|{_KEY}|phone|mobile|(?<![a-z])(?:tel|fax|ssn)|card)(?:.?number)?s?(?:\.|$)"
)
# What describes a value, as a schema or a form does, and is not that value.
_DESCRIBES = re.compile(
    r"(?i)role|.*(?:type|name|id|_at|time|date|url|count|length|ref|from|env|version|amount|balance|limit)"
    r"|model|task|required|title|description|format|pattern|default|examples?|enum|const|items|properties"
    r"|(?:any|one|all)of|.*m(?:in|ax)imum|label|placeholder|hint|status|algorithm|expir.*|created|updated"
    r"|contentencoding"
)
_WORD = re.compile(r"(?i)(?!true|false|none)\S{4,}")
_THE_VALUE = re.compile(r"(?:new|old|current|previous|confirm\w*|repeat|value|plain\w*|raw|text|temp\w*)")
# What a number under such a name is, if it has these digits. An order's number is nothing.
# A column with gaps is written as floats.
_NUMBERS = [
    (
        entity,
        re.compile(rf"(?<![a-z])(?:{names})(?:[ _.-]?(?:number|num|no|nr|#))?[ _]?\d?\.?$"),
        re.compile(form),
    )
    for entity, names, form in (
        ("US_SSN", r"\w*ssn|social.?security", r"\d{3}[ .-]?\d\d[ .-]?\d{4}(?:\.0)?"),
        ("CREDIT_CARD", r"(?:credit|debit)?card|cc|pan", r"(?:\d[ -]?){12,18}\d(?:\.0)?"),
        ("ACCOUNT_NUMBER", rf"\w*{ACCOUNT_LABEL}", rf"{ACCOUNT_NUMBER}(?:\.0)?"),
        (
            "PHONE_NUMBER",
            r"\w*(?<!smart)phone|mobile|cell|fax|tel|telefon|msisdn|contact(?=.?n[uo])",
            r"(?!\d{4}-\d\d-\d\d|\d+\.(?!0$)\d+$)\+?(?:[ ()./-]{0,3}\d){7,15}",
        ),
        ("", r"(?:order|invoice|isbn|sku|tracking)(?:.?id)?", r"\d[\d-]+"),
    )
]


def is_telling(key: str) -> bool:
    """Whether the key can change what is found under it."""
    return bool(_TELLING.search(key[-40:].lower()))


def as_lead(key: str) -> str:
    """The key as words before its value, if they tell what a number or a name is."""
    return f"{key[-40:].rstrip('0123456789')}: " if _LEADS.search(key[-40:].lower()) else ""


def nested(outer: str, name: str) -> str:
    """The key of a value inside another: that of `{"password": {"new": ...}}` is `password.new`."""
    if (
        outer
        and (name == "number" or _PASSED_ON.search(outer[-40:].lower()))
        and not _DESCRIBES.fullmatch(name[-40:])
    ):
        return f"{outer[-40:]}.{name}"
    return name


def secret_under(key: str, value: str) -> str | None:
    """The entity that a whole value is, going by the name of the key that holds it."""
    variable, key = key.isupper() and "_" in key, key[-40:].lower()
    if not value.strip(" *•") or is_no_secret(value):
        return None
    if match := _SECRET.search(key) or (key.endswith("passwords") and _SECRET.search(key[:-1])):
        if _ONE_OF_MANY.fullmatch(match[0]) and not (looks_secret(value) or re.fullmatch(r"\d{4,}", value)):
            return None
        if match[2]:  # also the result of a test
            return "PASSWORD" if looks_secret(value) or (variable and _WORD.fullmatch(value)) else None
        if match[1]:
            return None if match[1] == "pwd" and value.startswith("/") else "PASSWORD"
        a_word = match[0].startswith("token") and len(value) < 20 and not re.search(r"\d", value)
        return None if a_word or len(value) < 6 or is_other_key(match[0], value) else "API_KEY"
    if (match := _HOLDS_SECRETS.search(key)) and not _DESCRIBES.fullmatch(match[2]):
        if match[1] and (_THE_VALUE.fullmatch(match[2]) or looks_secret(value)):
            return "PASSWORD"
        return "API_KEY" if len(value) >= 8 and looks_secret(value) else None
    return None


def entity_under(key: str, value: str) -> str | None:
    """For a field that was read out of a text. It is "" for a number that is known to be harmless."""
    name = key[-40:].lower()
    for entity, names, form in _NUMBERS:
        if form.fullmatch(value) and names.search(name):
            return entity
    return None if is_placeholder(value) else secret_under(key, value)


def is_other_key(name: str, value: str) -> bool:
    """Whether a name such as "shared key" stands before something that no one generated as a secret."""
    return bool(_DOUBTFUL_KEY.search(name)) and not _GENERATED.search(value[:64])


def looks_secret(value: str) -> bool:
    """Whether it is one word that mixes letters with digits or signs, as no word of a language does."""
    return bool(re.fullmatch(r"(?=.*?[^\W\d_])(?=.*?[\d!@#$%^&*])\S{6,}", value[:200]))
