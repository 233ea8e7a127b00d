"""Finds the lettered options in a multiple-choice question that is plain text."""

import re
from string import ascii_uppercase

_OPTION = re.compile(r"^[ \t]*(?:[-*] )?\(?([A-Z])[).:]?[ \t]+(\S.*?)[ \t\r]*$", re.M)


def find_options(text: str) -> dict[str, tuple[int, int]]:
    """Where each option's text is, by letter: the last list from A on, with one option to a line."""
    found: dict[str, tuple[int, int]] = {}
    current: dict[str, tuple[int, int]] = {}
    end = 0
    for match in _OPTION.finditer(text):
        follows = match[1] == ascii_uppercase[len(current) % 26] and not text[end : match.start()].strip()
        if not (current and follows):
            current = {}
        if current or match[1] == "A":
            current[match[1]] = match.span(2)
        if len(current) > 1:
            found = current
        end = match.end()
    return found
