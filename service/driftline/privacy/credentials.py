"""API keys, tokens and passwords: by their makers' prefixes, or by the word that introduces them."""

import re
from collections.abc import Iterator

from driftline.privacy.detector import Detector, Span

# The start of a key, and the pattern of its rest.
_PREFIXES = {
    "sk-": r"(?=[\w-]{0,64}[A-Z\d])[\w-]{16,}|[a-z]{20,}",  # OpenAI, Anthropic, Langfuse and many more
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"\w{10,}"),
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"), r"[\w-]{20,}"),
    **dict.fromkeys(("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxr-", "xapp-"), r"[\w-]{10,}"),
    **dict.fromkeys(("hf_", "gsk_", "npm_", "xai-", "pplx-", "shpat_"), r"[A-Za-z\d]{30,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z\d]{16}\b"),
    **dict.fromkeys(("AIza", "ya29.", "pypi-", "nvapi-", "lsv2_"), r"[\w-]{30,}"),
    "SG.": r"[\w-]{16,}\.[\w-]{16,}",
    "eyJ": r"[\w-]{8,2048}+\.[\w-]{2,}+\.[\w-]*",  # a JSON Web Token
    "hooks.slack.com/services/": r"[\w/]{20,}",
}
_PASSWORD_WORDS = (
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "pwd",
    "passwort",
    "mot de passe",
    "contraseña",
    "пароль",
)
_KEY_WORDS = r"(?:api|access|secret|private|account|subscription|license)[ _-]?key|token|secret"
_VALUE = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|[`«“]([^`»”\n]{1,200})[`»”]|([^\s"'`]{1,4096}))"""
_LINK = (
    r"""(?P<link>["'*]{0,3}[ \t]*(?:=>|:=|[:=])\**[ \t]*"""
    r"|(?: for \S{1,40})? (?:is|was|to|est|ist|es|[-—]):? | )"
)
_NOT_A_VALUE = re.compile(
    r"(?i)[$%{<\[(].*[}>\])%]|(?-i:\$[A-Z_]+)|[*x•.=_-]+|[\w.]+[(\[](?:.*[)\]])?"
    r"|(?:self|this|os|process|request|req|args|config|settings)\..*"
    r"|null|none|nil|true|false|undefined|str|string|text|(?:your|my|new|the)?[_-]?(?:password|token|api_?key|secret)\w{0,5}(?<!\d)"
)
_ORDINARY = re.compile(
    r"(?i)\w+(?:ed|ing|ly|ble|ive|ory|ten|less)|\w{1,4}|(?:in)?(?:correct|valid|secure)|wrong|empty|blank|strong"
    r"|short|reset|login|stolen|unknown|different|important|right|unique|private|simple|broken|continue|please|enter"
)
_ENDS_SENTENCE = re.compile(r"[.,;!]?[ \t]*(?:\n|\Z)|[.,;] ")
_SECRET_KEY = re.compile(
    rf"(?i)(?:({'|'.join(_PASSWORD_WORDS)}|(?<![a-z])(?:pin|cvv|cvc))|{_KEY_WORDS}|cookie)$"
)


def under_key(key: str, value: str) -> str | None:
    """The entity that a whole value is, going by the name of the key that holds it."""
    if not (match := _SECRET_KEY.search(key[-40:])) or not value.strip(" *•"):
        return None
    if match[1]:
        return None if match[1].lower() == "pwd" and value.startswith("/") else "PASSWORD"
    a_word = match[0].lower() == "token" and len(value) < 20 and not re.search(r"\d", value)
    return None if a_word or len(value) < 6 else "API_KEY"


def _value(match: re.Match[str]) -> tuple[int, str, bool]:
    """Where the value starts, the value, and whether it is in quotes."""
    assert match.lastindex
    value, quoted = match[match.lastindex], match.lastindex < match.re.groups
    if not quoted:
        value = re.split(r"[&;](?=[\w ]+=)", value)[0].rstrip(".,;")
        value = value.rstrip(")]}") if not re.search(r"[(\[{]", value) else value
    return match.start(match.lastindex), value, quoted


def _password(match: re.Match[str]) -> Iterator[Span]:
    start, value, quoted = _value(match)
    if not value or _NOT_A_VALUE.fullmatch(value) or (value[0] in "/{[<" and not quoted):
        return
    odd = len(value) >= 4 and bool(re.search(r"\d|.[@#$%^&*_+]|[a-z][A-Z]|![^!]", value))
    assigned = "=" in match["link"] or ":" in match["link"]
    last_word = assigned or (match["link"] != " " and _ENDS_SENTENCE.match(match.string, start + len(value)))
    if quoted or odd or match["link"] == "=" or (last_word and not _ORDINARY.fullmatch(value.rstrip("!?"))):
        yield start, start + len(value)


def _key(match: re.Match[str]) -> Iterator[Span]:
    start, value, _ = _value(match)
    random = re.search(r"\d", value) or re.search(r"(?:[a-z]+[A-Z]+){4}", value[:64])
    shortest = 8 if "=" in match["link"] or ":" in match["link"] else 16
    if random and len(value) >= shortest and re.fullmatch(r"[\w.~+/=:|-]+", value):
        yield start, start + len(value)


def _hints(*words: str) -> tuple[str, ...]:
    return tuple(re.sub(r"\d", "0", word.lower()) for word in words)


DETECTORS = (
    Detector(
        "API_KEY",
        _hints(*_PREFIXES),
        re.compile(
            r"(?<![A-Za-z\d])(?:"
            + "|".join(f"{re.escape(p)}(?:{rest})" for p, rest in _PREFIXES.items())
            + ")",
            re.ASCII,
        ),
    ),
    Detector(
        "API_KEY",
        ("private key",),
        re.compile(
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----"
            r"[\w\s+/=:,]*+(?:-(?!-)[\w\s+/=:,]*+)*+(?:-----END [A-Z ]+-----)?"
        ),
    ),
    Detector(
        "API_KEY",
        ("bearer ", "basic "),
        re.compile(
            r"(?:[Bb]earer |Basic (?=[A-Za-z]{0,64}[a-z][A-Z]))"
            r"(?=[A-Za-z._-]{0,64}[\d=]|[A-Za-z]{20})([\w.~+/=-]{8,})",
            re.ASCII,
        ),
    ),
    Detector(
        "API_KEY",
        ("key", "token", "secret"),
        re.compile(rf"(?ai:{_KEY_WORDS}|(?<=[?&])key){_LINK}(?={_VALUE})"),
        _key,
    ),
    Detector("PASSWORD", ("://",), re.compile(r"://[^\s/:@\"]{0,128}:(?![$<{])([^\s/\"]{1,256})@")),
    Detector(
        "PASSWORD",
        ("pass", "pwd", "contrase", "ароль", "ПАРОЛЬ"),
        re.compile(rf"(?:(?ai:{'|'.join(_PASSWORD_WORDS)})|Пароль|ПАРОЛЬ){_LINK}(?={_VALUE})"),
        _password,
    ),
)
