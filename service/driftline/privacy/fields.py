"""Values that a text puts under a name: in XML, in a table's column, or in an object within an object."""

import re
from collections.abc import Iterator
from itertools import chain

from driftline.privacy import columns, keys
from driftline.privacy.detector import Field, Text, spellings_of

WORDS = spellings_of(
    (
        *keys.PASSWORD_STARTS,
        *("pw", "pin", "cv", "key", "token", "secret", "cookie", "ssn", "social", "card"),
        *("phone", "mobil", "tel", "cell", "fax", "contact n", "contact_n", "contactn"),
        *("order", "invoice", "isbn", "sku", "tracking"),
        *keys.ACCOUNT_STARTS,
    )
)
_STRUCTURE = re.compile(r"[\n>:=|,\t]")
_QUOTED = r""""(?:[^"\n]{1,200})"|'(?:[^'\n]{1,200})'"""
_SCALAR = rf"""{_QUOTED}|[^\s"',;<>{{}}\[\]]{{1,200}}"""
_NAMED = re.compile(
    r"""[\w.-]{0,40}+(?P<end>)(?:"""
    rf"""["']?(?:\s*,|[^<>{{}}\n]{{0,40}}?)\s+["']?value["']?\s*[:=]\s*(?P<pair>{_SCALAR})"""
    rf"""|["'],["']value["']:(?P<packed>{_SCALAR})"""
    r"""|(?:["']?(?: [^<>\n]{0,160}+)?|:?</(?:key|name|t[dh]|dt|label)>\s*<\w+[^<>\n]{0,80}+)>\s*+"""
    r"""(?:<value>|<string>)?(?:<!\[CDATA\[(?P<data>.{1,200}?)\]\]>|(?P<element>[^<>\n]{1,200}?)\s*</)"""
    r"""|["']?[ \t]*(?:=>|[:=])\s*(?P<object>[{\[](?:[^{}\[\]]|[{\[][^{}\[\]]{0,400}+[}\]]){1,400}+)"""
    r"""|:[ \t]*\r?(?P<block>\n(?P<indent>[ \t]++)[^\n]{1,200}(?:\n(?P=indent)[^\n]{1,200}){0,8})"""
    rf"""|["']?(?:[ \t]*[:=][ \t]*|(?<=--pass) )(?P<assigned>{_SCALAR})"""
    r"""|\**[ ]*[|,\t][ ]*(?P<beside>[^\s|,]{6,64})[ ]*\|?[ ]*\r?(?:\n|\Z)"""
    r""")"""
)
_REVERSED_NAME = re.compile(r"[\w.-]*")
_NAMES_A_SETTING = re.compile(r"""(?i)(?:name|key|type|id)["']?\s*[:=]\s*["']?$""")
_OPENS_A_TAG = re.compile(r"""<(?:[\w-]+:)?$|(?:name|key|id)=["']$|<\w[^<>]*>[\w ]*$""")
_IN_A_CONTROL = re.compile(r"<(?:a|button|label) [^<>]*$")
_MEMBER = re.compile(
    rf"""(?:["']?([\w-]{{1,40}})["']?\s*(?:=>|[:=])[ \t]*|- )({_SCALAR})|({_QUOTED})(?!\s*:)"""
)
_SHORT_WORD = re.compile(r"(?i)(?<![a-z])(?:pass|pw)$")
_PASSED_TEST = re.compile(r"PASS: +test_|(?<=--- )PASS: Test")

_INSERT = re.compile(r"(?i)insert into [^()\n]{1,100}+\(([^()]{1,2000}+)\)\s*values\s*\(")
_INSERTED = re.compile(
    r"\s*+(?:[NE]?'((?:[^']|''){0,4000}+)'|([^',()]*+(?:\([^()]*+\))?))\s*(?:,|(\)\s*,\s*\()|(\)))"
)
_PART = re.compile(
    r'(?i)form-data; ?name="?([^"\n;]{1,80}+)"?(?:\s{1,2}+content-[^\n]{1,200}+){0,3}+'
    r"\s{2,4}+(?!--)([^\r\n]+)"  # an escaped line end has become two
)


def fields(text: Text) -> Iterator[Field]:
    if WORDS.isdisjoint(text.words) or not _STRUCTURE.search(text.plain):
        return
    if "insert into " in text.folded:
        yield from chain.from_iterable(map(_inserted, _INSERT.finditer(text.plain)))
    if "form-data;" in text.folded:
        yield from ((*part.span(2), part[1].rstrip("]\r")) for part in _PART.finditer(text.plain))
    read = 0  # lines up to here have been tried as a header, or were a table's rows
    for place in text.places(WORDS):
        if match := _NAMED.match(text.plain, place):
            yield from _named(match)
        if place >= read and (read := text.plain.find("\n", place) + 1 or len(text.plain)) < len(text.plain):
            first = text.plain.rfind("\n", 0, place) + 1
            read = yield from columns.cells(text.plain, first, read)


def _inserted(statement: re.Match[str]) -> Iterator[Field]:
    """The values that an SQL statement puts in telling columns."""
    names = [name.strip('"`[] \t\r\n') for name in statement[1].split(",")]
    telling = {number: name for number, name in enumerate(names) if keys.is_telling(name)}
    number, place = 0, statement.end()
    while telling and (value := _INSERTED.match(statement.string, place)):
        if number in telling and (group := 1 if value[1] else 2 if (value[2] or "").isdigit() else 0):
            yield *value.span(group), telling[number]
        if value[4]:
            return
        number, place = 0 if value[3] else number + 1, value.end()


def _named(match: re.Match[str]) -> Iterator[Field]:
    plain, form = match.string, match.lastgroup or ""
    name = _REVERSED_NAME.match(plain[max(0, match.start() - 40) : match.start()][::-1])
    first = match.start() - (name.end() if name else 0)
    key, lead = plain[first : match.end("end")], plain[max(0, first - 60) : first]
    if form in ("object", "block"):
        for member in _MEMBER.finditer(plain, *match.span(form)):
            inner = keys.nested(key, member[1]) if member[1] else key
            if inner != member[1] and (member[1] or keys.looks_secret(member[2] or member[3])):
                yield _unquoted(member, 2 if member[2] else 3, inner)
    elif (
        (form in ("pair", "packed") and _NAMES_A_SETTING.search(lead))
        or (form in ("element", "data") and _OPENS_A_TAG.search(lead) and not _is_caption(lead, match[form]))
        or (form == "beside" and keys.looks_secret(match[form]) and not lead.rpartition("\n")[2].strip("|* "))
        # The whole words are read with more care.
        or (form == "assigned" and _SHORT_WORD.search(key) and not _PASSED_TEST.match(plain, first))
    ):
        yield _unquoted(match, form, key)


def _is_caption(lead: str, value: str) -> bool:
    return bool(_IN_A_CONTROL.search(lead)) and columns.is_words(value)


def _unquoted(match: re.Match[str], group: int | str, key: str) -> Field:
    quoted = match[group][0] in "\"'" and match[group][0] == match[group][-1]
    return match.start(group) + quoted, match.end(group) - quoted, key
