"""The tags with which models set their reasoning apart, when a server leaves it in the text."""

import re

_TAG = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
OPENS = rf"<{_TAG}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis"
CLOSES = rf"</{_TAG}\s?>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final"

_OPENS = re.compile(OPENS, re.IGNORECASE)
_CLOSES = re.compile(CLOSES, re.IGNORECASE)


def without_reasoning(text: str) -> str:
    """What follows the last closing tag. Many chat templates put the opening tag in the prompt."""
    if "<" not in text and "[" not in text and "◁" not in text:
        return text
    return _OPENS.split(_CLOSES.split(text)[-1], maxsplit=1)[0]
