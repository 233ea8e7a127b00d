"""Finds the lettered options in a multiple-choice question that is plain text."""

import re
from itertools import pairwise
from string import ascii_uppercase

_OPTION = re.compile(r"^[ \t]*(?:[-*] )?\(?(?P<letter>[A-Z])(?P<mark>[).:]?)[ \t]+(?P<text>.*\S)", re.M)


def find_options(text: str) -> dict[str, tuple[int, int]]:
    """Where each option's text is, by letter: the last list from A on, with one option to a line.

    An option of several lines has no sure end, so a list with one gives nothing.
    """
    found: list[re.Match[str]] = []
    current: list[re.Match[str]] = []
    for match in _OPTION.finditer(text):
        if match["letter"] == "A":
            current = [match]
        elif current and (match["letter"], match["mark"]) == (
            ascii_uppercase[len(current) % 26],
            current[0]["mark"],
        ):
            current.append(match)
            found = current
    if any(text[one.end() : two.start()].strip() for one, two in pairwise(found)):
        return {}
    return {match["letter"]: match.span("text") for match in found}
