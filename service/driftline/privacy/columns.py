"""The cells of a table in a text, under the names in its header."""

import re
from collections.abc import Generator
from functools import cache

from driftline.privacy import keys
from driftline.privacy.detector import Field

_SEPARATORS = (r"\t", r"\|", ";", ",", "  +")
_TITLE = re.compile(r"(?:[^\W\d]{1,40}+\d{0,2}+[ ()#./*-]{0,3}+){0,5}+:?")
_NO_LETTERS = re.compile(r"[\W\d]*")
_CODE = re.compile(r"@[A-Za-z_.]+(?:\(|$)|[)\]}]+[,;:]?$")  # a decorator, or closing brackets
_LONGEST_HEADER = 2000
# The header of a single column: indented, or else before a separator.
_LONE_TITLE = re.compile(
    r"(?:(?P<margin>[ \t]++(?:\| )?)|(?=\w++[,;]))(?P<name>[^\W\d]++(?: [^\W\d]++)?)"
    r"(?P<end>(?(margin)|[,;])) *+\r?\n(?P<rule>[ \t]*+[-=]{3,}+ *+\r?\n)?"
)
_NO_TITLE = re.compile(r"pass$|\w+ |\w*[a-z][A-Z](?!assword)")
_IN_A_LIST = re.compile(r"(?:.*[,(\[{]|[ \t].*\w)\r?\n")  # the line above an item of a menu, or of code
_LINE = re.compile(r"(?P<margin>[ \t]*+(?:\| )?)(?P<value>[^\r\n]{1,200}+)(?:\r?\n|\Z)")
_STATEMENT = re.compile(r"^(?:if|else|for|and|or) |[:,;(\[{]$| = |^[#)\]}]|^//|^\(\d+ rows?\)|  |\t")


def cells(plain: str, start: int, end: int) -> Generator[Field, None, int]:
    """If this line is a header, the cells of its telling columns. Then where the table, or the line, ends."""
    if end - start >= _LONGEST_HEADER:
        return end
    header = plain[start:end]
    title = _LONE_TITLE.match(plain, start)
    if title and keys.is_telling(title["name"]):
        above = plain[plain.rfind("\n", 0, max(0, start - 1)) + 1 : start]
        if title["rule"] or not (_NO_TITLE.match(title["name"]) or _IN_A_LIST.fullmatch(above)):
            end = yield from _lone_column(title)
    if table := _header(header):
        end = yield from _rows(plain, end, header, *table)
    return end


def _lone_column(title: re.Match[str]) -> Generator[Field, None, int]:
    """Even plain words are its cells, as long as they are under a rule or line up with the title."""
    left, place = len(title["margin"] or ""), title.end()
    while line := _LINE.match(title.string, place):
        value, margin = line["value"].rstrip().removesuffix(title["end"]), len(line["margin"])
        aligned = margin == left or margin + len(value) == left + len(title["name"])
        if not (value and (aligned or title["rule"])) or _STATEMENT.search(value):
            break
        yield line.start("value"), line.start("value") + len(value), title["name"]
        place = line.end()
    return place


def _header(header: str) -> tuple[str, list[str]] | None:
    """The separator and the names, if the line is a table's header. Words may lead up to it."""
    line = header.rstrip("\r\n").rpartition(": ")[2]
    separator = next((each for each in _SEPARATORS if re.search(each, line)), r"\t")
    names = [name.strip(' "*\ufeff') for name in re.split(separator, line)]
    if separator in ",;" and line[0].isspace() and not any(names[1:]):  # an argument or a statement
        return None
    if all(map(_TITLE.fullmatch, names)) and any(keys.is_telling(name) for name in names):
        return separator, [name.rstrip(":") for name in names]
    return None


def is_words(value: str) -> bool:
    return not (keys.looks_secret(value) or _NO_LETTERS.fullmatch(value))


@cache
def _cell(separator: str) -> re.Pattern[str]:
    return re.compile(
        rf' *?(?:"((?:[^"]|""){{0,4000}}+)"|((?:(?!{separator})[^\r\n])*+))(?:({separator})|\r?\n|\r|\Z)'
    )


def _rows(
    plain: str, start: int, header: str, separator: str, names: list[str]
) -> Generator[Field, None, int]:
    """The cells of the telling columns, and then where the table ends: at two rows that don't fit it."""
    telling = [number for number, name in enumerate(names) if keys.is_telling(name)]
    # Lines of prose have commas too, and a name by itself may be anything, such as an indented line of code.
    prose, alone = ", " in header, sum(map(bool, names)) == 1 and header.count("|") < 2
    row: list[re.Match[str]] = []
    misfits = 0
    for cell in _cell(separator).finditer(plain, start):
        row.append(cell)
        if cell[3]:
            continue
        fits = len(row) == len(names)
        numbered = not names[0] and (row[0][2] or "").isdigit()  # as pandas writes a column
        loose = prose or (alone and not numbered)
        for number in telling if fits else ():
            group = 1 if row[number][1] else 2
            value = (row[number][group] or "").strip()
            if loose and (is_words(value) or (header[0].isspace() and _CODE.match(value))):
                fits = False
            elif value.strip("-:="):
                first = plain.index(value, row[number].start(group))
                yield first, first + len(value), names[number]
        if fits:
            start, misfits = cell.end(), 0
        elif (misfits := misfits + 1) == 2:
            break
        row = []
    return start
