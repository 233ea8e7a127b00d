"""Takes out the reasoning that a server left in an answer's text, for every rule that compares text."""

import re
from abc import ABC, abstractmethod

from driftline_evaluators.core import (
    NOT_JSON,
    UNREADABLE,
    Answer,
    Case,
    Score,
    parse,
    unfenced,
    without_content,
    without_reference,
)

_TAG = r"(?:\w{1,8}:)?(?:think|thinking|thought|reasoning|scratch_?pad)"
OPENS = (
    rf"<{_TAG}\s?>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|>analysis|<\|channel>thought"
    r'|<(?<![^\n]<)details type="reasoning"[^<>]{0,200}>'  # Open WebUI's, which begins a line
)
CLOSES = (
    rf"</{_TAG}\s?>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<\|channel\|>final|<channel\|>"
    r"|</details>"
)

# A tag in backticks is being spoken of.
_TAGS = re.compile(rf"(?P<opens>{OPENS})(?!`(?!`))|(?:{CLOSES})(?!`(?!`))", re.IGNORECASE)
_AROUND_THE_ANSWER = re.compile(
    r"<\|(?:start\|>assistant|constrain\|>\w*|(?:message|return|end|(?:begin|end)_of_solution"
    r"|(?:start|end)_response)\|>)",
    re.IGNORECASE,
)
_IN_A_SENTENCE = re.compile(r"(?<=\w )\S+?[>\]▷](?:[ ,.]|$)")
_NAMES_A_TAG = re.compile(
    rf"(?<!\?P)(?<!\(\?)[<\[◁]\W{{0,6}}{_TAG}|/{_TAG}|<details(?!>)|<\\?\|", re.IGNORECASE
)


def without_reasoning(text: str) -> str:
    """The text outside the reasoning blocks. A tag inside an answer that is JSON is part of the answer.

    Many chat templates put the opening tag in the prompt, and a reply that is cut off lacks the closing one.
    """
    angled = "<" in text and (">" in text or "[" in text)  # in mathematics, "<" mostly stands alone
    if not (angled or "◁" in text or ("[" in text and ("THINK]" in text or "think]" in text))):
        return text
    kept: list[str] = []
    start, opened = 0, None
    for n, tag in enumerate(_TAGS.finditer(text)):
        if n < 3 and not opened and parse(unfenced(text[start:])) is not NOT_JSON:
            break
        if tag["opens"]:
            opened = opened or tag
            continue
        if not closes(tag, opened):
            continue
        if opened:
            kept.append(text[start : opened.start()])
        else:
            kept.clear()
        start, opened = tag.end(), None
    cut_off = opened and not _IN_A_SENTENCE.match(text, opened.start())
    if not start and not cut_off:
        return text
    kept.append(text[start : opened.start() if opened and cut_off else None])
    return _AROUND_THE_ANSWER.sub("", "".join(kept)).strip()


def closes(tag: re.Match[str], opened: re.Match[str] | None) -> bool:
    """Of a match of CLOSES. Any answer in HTML may have `</details>`, so that closes only its own."""
    return (tag[0].lower() == "</details>") == bool(opened and opened[0].lower().startswith("<details"))


def names_a_tag(*texts: str) -> bool:
    """Whoever writes a tag into a pattern or a rubric means to see it, so the answer is then left whole."""
    return any(map(_NAMES_A_TAG.search, texts))


class TextRule(ABC):
    """A rule on what the answer says. Neither the answer's reasoning nor the reference's reaches `_grade`."""

    _needs_reference = True
    _reads_reasoning = False

    def score(self, case: Case, answer: Answer) -> Score:
        if settled := without_reference(case, answer) if self._needs_reference else without_content(answer):
            return settled
        text, reference = answer.text or "", case.reference or ""
        if not self._reads_reasoning:
            text = without_reasoning(text)
            if self._needs_reference:
                reference = without_reasoning(reference) or reference
        score = self._grade(text, reference)
        return score if text or answer.tool_calls or score.value is None else UNREADABLE

    def _look_for(self, *patterns: str) -> None:
        self._reads_reasoning = names_a_tag(*patterns)

    @abstractmethod
    def _grade(self, text: str, reference: str) -> Score: ...
