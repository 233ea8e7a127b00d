"""E-mail addresses, IP addresses and IBANs."""

import ipaddress
import re
from collections.abc import Iterator

from driftline.privacy import presidio
from driftline.privacy.detector import Detector, Span, before

# Not \w, which would run on into the Chinese or Japanese text around an address.
_LETTERS = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f\u1e00-\u1eff"
_DOMAIN = re.compile(rf"@(?:[{_LETTERS}0-9-]{{1,63}}\.){{1,8}}(?:xn--[a-z0-9-]+|[{_LETTERS}]{{2,24}})")
_REVERSED_LOCAL = re.compile(rf"[{_LETTERS}0-9_.+%'-]{{0,127}}[{_LETTERS}0-9_]|\w{{1,8}}")
_IMAGE = re.compile(r"@\dx\.(?:png|jpe?g|gif|webp|svg)")
_VERSION = re.compile(
    r"(?i)(?:(?:(?<![a-z])(?:v|ver|version|release|build|firmware|section|chapter|clause)|верси[яию])"
    r"\W{0,4}(?:is )?|§ ?|[a-z][=~]=)$"
)


def _email(match: re.Match[str]) -> Iterator[Span]:
    # Found from the @ backwards, since trying each word as the start of an address is slow.
    local = _REVERSED_LOCAL.match(match.string[max(0, match.start() - 128) : match.start()][::-1])
    if local and not _IMAGE.fullmatch(match[0]):
        yield match.start() - local.end(), match.end()


def _ipv4(match: re.Match[str]) -> Iterator[Span]:
    unowned = match[0].startswith(("0.", "127.", "255."))
    if not unowned and not before(match, _VERSION, 16):
        address = ".".join(str(int(part)) for part in match[0].split("."))
        if presidio.spans("IpRecognizer", address):
            yield match.span()


def _ipv6(match: re.Match[str]) -> Iterator[Span]:
    text = match[0] if match[0].endswith("::") else match[0].rstrip(":")
    groups = [group for group in text.split(":") if group]
    # Slices such as x[10::2], and names such as Face::add, are valid addresses too.
    if len(groups) < 3 and not (len(groups) == 2 and re.match(r"(?i)f[cde][\da-f]{2}:", text)):
        return
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return
    yield match.start(), match.start() + len(text)


def _iban(match: re.Match[str]) -> Iterator[Span]:
    """The candidate may run on into the next word, so each possible end is tried."""
    text = match[1].upper()
    for end in reversed([group.end() for group in re.finditer(r"\w+", text)]):
        code = re.sub(r"\W", "", text[:end])
        possible = 15 <= len(code) <= 34 and iban_remainder(code) == 1
        if possible and presidio.recognizer("IbanRecognizer").validate_result(code) is not False:
            yield match.start(1), match.start(1) + end
            return


def iban_remainder(code: str) -> int:
    return int("".join(str(int(character, 36)) for character in code[4:] + code[:4])) % 97


EMAIL = Detector("EMAIL_ADDRESS", ("@",), _DOMAIN, _email)
IPV4 = Detector(
    "IP_ADDRESS",
    (".0.", ".00.", ".000."),
    re.compile(r"(?<!\d)(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)", re.ASCII),
    _ipv4,
    digits=4,
)
IPV6 = Detector(
    "IP_ADDRESS",
    ("::", *(f":{digit}" for digit in "0abcdef")),
    re.compile(
        r"(?<![A-Za-z\d])(?:[\da-fA-F]{1,4}::?){1,7}[\da-fA-F]{0,4}(?<=[\da-fA-F:])(?![A-Za-z\d])", re.ASCII
    ),
    _ipv6,
)
IBAN = Detector(
    "IBAN_CODE",
    ("00",),
    re.compile(r"(?<![A-Za-z\d])(?=([A-Za-z]{2}\d\d(?:[ -]?[A-Za-z\d]){11,31}))", re.ASCII),
    _iban,
)
