"""Secrets that are known by their form: a maker's prefix, an HTTP scheme, a place in a link, or a hash."""

import base64
import re
from collections.abc import Iterator

from driftline.privacy.detector import Span, Text, at_words
from driftline.privacy.placeholders import is_placeholder

# The start of a key, and the pattern of its rest.
_PREFIXES = {
    "sk-": r"(?=[\w-]{0,64}[A-Z\d])[\w-]{16,}|[a-z]{20,}",  # OpenAI, Anthropic, Langfuse and many more
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"\w{10,}"),
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-"), r"[\w-]{20,}"),
    **dict.fromkeys(("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxr-", "xapp-"), r"[\w-]{10,}"),
    **dict.fromkeys(("hf_", "gsk_", "npm_", "xai-", "pplx-", "shpat_", "dop_v1_"), r"[A-Za-z\d]{30,}"),
    **dict.fromkeys(
        ("GOCSPX-", "tvly-", "dckr_pat_", "hvs.", "glsa_", "ATATT3"), r"(?=\S{0,64}[A-Z\d])[\w=-]{24,}"
    ),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z\d]{16}\b"),
    **dict.fromkeys(("AIza", "ya29.", "pypi-", "nvapi-", "lsv2_"), r"[\w-]{30,}"),
    "SG.": r"[\w-]{16,}\.[\w-]{16,}",
    "eyJ": r"[\w-]{8,2048}+\.[\w-]{2,}+\.[\w-]*",  # a JSON Web Token
    # In base64, as Kubernetes keeps them: Docker's config, and a PEM block that is not public.
    **dict.fromkeys(("eyJhdXRocyI6", "ewoJImF1dGhz", "LS0tLS1CRUdJTiB"), r"(?!DRVJU|QVUJM)[\w+/]{16,}=*"),
    "hooks.slack.com/services/": r"[\w/]{20,}",
    **dict.fromkeys(("discord.com/api/webhooks/", "api.telegram.org/bot"), r"\d{6,20}[/:][\w-]{30,}"),
}
_PREFIXED = r"(?a)(?<![A-Za-z\d])(?:{})".format(
    "|".join(f"{re.escape(p)}(?:{r})" for p, r in _PREFIXES.items())
)
RANDOM = re.compile(r"(?=[A-Za-z]{0,64}\d)(?=\d{0,64}[A-Za-z])[A-Za-z\d]{12}|[\da-f]{8}-[\da-f]{4}-")
SCRAMBLED = re.compile(r"(?:[a-z]+[A-Z]+){4}")
_COUPON_OR_VARIABLE = re.compile(r"(?=.*[G-Z])[A-Z\d-]{16,24}|[a-z]{3,}+(?:[A-Z][a-z]++\d{0,3}+)+")
# What was cut short, or holds a key alone, or is not in ASCII.
_MAY_BE_BASIC = re.compile(r"Basic (?=\S{0,64}[a-z][A-Z])(?:\S{0,64}[\d=]|[A-Za-z]{20})")
_LINK_OR_NAME = re.compile(r"https?://.*|[a-z]+\d{1,3}(?:[A-Z._][a-z]{2,}+)+")
_HASH = r"(?a)\$(?:2[aby]|[6y]|argon2i?d?)\$(?:[\w=,./+]{1,40}+\$){1,3}[\w./+]{22,}"


def _basic(_: Text, match: re.Match[str]) -> Iterator[Span]:
    """A user and a password in base64, with which no word of a sentence is to be confused."""
    code = match[1].rstrip("=")
    plain = base64.urlsafe_b64decode(code + "==").decode(errors="replace") if len(code) % 4 != 1 else ""
    is_pair = ":" in plain and plain.isascii() and plain.strip().isprintable()
    if is_pair or _MAY_BE_BASIC.match(match[0]):
        yield match.span(1)


def _authorization(_: Text, match: re.Match[str]) -> Iterator[Span]:
    if RANDOM.search(match[1]) and not (is_placeholder(match[1]) or _LINK_OR_NAME.fullmatch(match[1])):
        yield match.span(1)


def _random(_: Text, match: re.Match[str]) -> Iterator[Span]:
    value = match[1].rstrip(".")
    if (RANDOM.search(value) or SCRAMBLED.search(value[:64])) and not _COUPON_OR_VARIABLE.fullmatch(value):
        yield match.start(1), match.start(1) + len(value)


DETECTORS = (
    at_words("API_KEY", _PREFIXES, _PREFIXED),
    at_words(
        "API_KEY",
        ["-----begin "],
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----"
        r"[\w\s+/=:,]*+(?:-(?!-)[\w\s+/=:,]*+)*+(?:-----END [A-Z ]+-----)?",
    ),
    at_words(
        "API_KEY",
        ["bearer "],
        r"(?a)(?:[Bb]earer|BEARER) (?=[A-Za-z._-]{0,64}[\d=]|[A-Za-z]{20})([\w.~+/=-]{8,})",
    ),
    at_words(
        "API_KEY",
        ["basic ", *(f"auth{end}" for end in "\"':= ")],  # as Docker and npm store it
        r"""(?ai)(?:basic |auth["']? ?[:=] ?["']?)([\w+/-]{7,}+=*)""",
        _basic,
    ),
    at_words(
        "API_KEY",
        ["authorization"],
        r"""(?ai)authorization["']?[:=] ?["']?(?:[a-z-]{3,20} )?([\w.~+/:-]{20,}+=*+)(?!\w)""",
        _authorization,
    ),
    at_words(
        "API_KEY",
        ["sig=", "signature=", "hmac=", "code="],  # what makes a signed link, or a login's redirect, work
        r'(?ai)(?:(?<=[?&])(?:sig|hmac|code)|signature)="?([\w%~+/.-]{16,}+=*+)',
        _random,
    ),
    at_words(
        "PASSWORD",
        ["://"],
        r"://[^\s/:@\"]{0,128}:(?![$<{]|(?i:pass(?:word|wd)?)@[^\s/@]*+(?!@))([^\s/\"]{1,256})@",
    ),
    at_words("API_KEY", ["://"], r"(?a)://([\w-]{20,256}+):?(?:x-oauth-basic)?@", _random),
    at_words("PASSWORD", ["$2a$", "$2b$", "$2y$", "$y$", "$6$", "$argon2"], _HASH),
)
