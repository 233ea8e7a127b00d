"""How an answer writes its numbers: LaTeX, CJK keyboards, superscripts, and the figures that are none."""

import re
import unicodedata

_WIDE = str.maketrans("０１２３４５６７８９．－＋＝：／（）？", "0123456789.-+=:/()?")
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--")
_THOUSANDS = re.compile(r"\{,\}|(?<=\d)，(?=\d{3}(?!\d))")
_NO_POWER = re.compile(
    r"(?<=\d{4})[¹²³⁴-⁹]+|(?<=\d)(?<!\D10)(?:⁰|\^0|\^\{0\})(?![\d⁰¹²³⁴-⁹]|\.\d)"
)  # footnotes, degrees
_EXPONENT = re.compile(r"(⁻?[⁰¹²³⁴-⁹]{1,3})|\^\{([-−]?\d{1,3})\}")
_DASH_AS_MINUS = re.compile(r"[–‑](?<![\w)%”].)(?<!\d .)(?<!\w\*\*.)(?=\d)")
_SAID_MINUS = re.compile(r"(?:(?<=\bis )|(?<=: )|^)(?:[Nn]egative|[Mm]inus) (?=\d)")
_VULGAR = re.compile(r"(\d{0,9}) ?([¼-¾⅐-⅞])")
_FRACTIONS = (
    re.compile(
        r"(?<!\d)(?P<whole>\d{0,9})\\[dt]?frac\{(?P<sign>-?)(?P<above>\d{1,30})\}\{(?P<below>[1-9]\d{0,29})\}"
    ),
    re.compile(r"(?<!\d)(?P<whole>\d{0,9})\\[dt]?frac(?P<sign>)(?P<above>\d)(?P<below>[1-9])"),
)
_MIXED = re.compile(
    r"(?i)(?<![\w.,/])(?<!step )(?<!day )(?<!question )"
    r"(?P<whole>\d{1,3}) (?P<sign>)(?P<above>\d\d?)/(?P<below>[1-9]\d?)(?![\d/])"
)
_LATEX_NOISE = re.compile(r"\\(?:!|left|right|text\w{0,2}|math\w\w|mbox|displaystyle|(?=[$%])|[()\[\]])")
_LATEX_SPACE = re.compile(r"\\[,;: ]|~(?=\d{3})")
_KEY = re.compile(r"(?i)final_?answer")

_SOURCES = re.compile(r"【[^【】\n]{0,20}†[^【】\n]{0,100}】|\[\^\w{1,20}\]|https?://[^\s)]*")
_BRACKETS = re.compile(r"(?:\[\d\d?(?:[,–-] ?\d\d?){0,8}\])++")
_CITED = re.compile(r"[\w.,%)*] ?$")
_INTRODUCES = re.compile(
    r"(?i)\b(?:is|are|was|were|be|of|to|est|ответ"
    r"|(?:give|equal|get|answer|result|return|print|output|yield|become|make|leave)s?) ?$"
)

_FORMULA_BEFORE = re.compile(
    r"(?:\\sqrt[{( ]?|√[{(]?|(?:\\pi|π|√\d+|\\sqrt\{\d+\}) ?/ ?|\\[dt]?frac\{[^=<>≈,$\s]*)$"
)
_FORMULA_AFTER = re.compile(r" ?(?:\\sqrt|√[\w({]|\\pi|π(?![α-ωά-ώ]))")


def typed(text: str) -> str:
    """With numbers as they are typed, not as LaTeX or a CJK keyboard sets them."""
    if not text.isascii():
        text = _VULGAR.sub(_spelled_out, _DASH_AS_MINUS.sub("-", text.translate(_WIDE)))
    text = _SAID_MINUS.sub("-", _THOUSANDS.sub(",", text))
    text = _EXPONENT.sub(lambda m: f"^{(m[1] or m[2]).translate(_LOWERED)}", _NO_POWER.sub("", text))
    for fraction in _FRACTIONS:
        text = fraction.sub(_improper, text)
    text = _MIXED.sub(lambda m: _improper(m) if int(m["above"]) < int(m["below"]) else m[0], text)
    text = _KEY.sub("final answer", text)
    return _LATEX_SPACE.sub(" ", _LATEX_NOISE.sub("", text)).replace("__", "**")


def _spelled_out(vulgar: re.Match[str]) -> str:
    return f"{vulgar[1]} {unicodedata.normalize('NFKC', vulgar[2]).replace('⁄', '/')}"


def _improper(fraction: re.Match[str]) -> str:
    above = int(fraction["whole"] or 0) * int(fraction["below"]) + int(fraction["above"])
    return f"{fraction['sign']}{above}/{fraction['below']}"


def without_citations(text: str) -> str:
    """In "42 [1]" the brackets cite a source, and in "it is [42]" they hold the answer."""

    def unless_cited(brackets: re.Match[str]) -> str:
        before = brackets.string[max(0, brackets.start() - 12) : brackets.start()]
        return "" if _CITED.search(before) and not _INTRODUCES.search(before) else brackets[0]

    return _BRACKETS.sub(unless_cited, _SOURCES.sub("", text))


def is_in_a_formula(number: re.Match[str]) -> bool:
    """Whether it is only a part of a value that has a root or π in it."""
    text, (start, end) = number.string, number.span()
    return bool(_FORMULA_BEFORE.search(text, max(0, start - 40), start) or _FORMULA_AFTER.match(text, end))
