"""Rules that need no reference: did the call work, and did the model answer?"""

import re

from driftline_evaluators.core import CALL_FAILED, EMPTY, PASS, Answer, Case, Score, without_content

_FAILED = Score(0.0, "the call failed")
_REFUSED = Score(0.0, "the model refused")
_CUT_OFF = Score(0.0, "the answer was cut off")

# Only the opening is read: later on, these words are usually a caveat or a quotation.
_REFUSAL = re.compile(
    r"\W{0,8}(?:(?:i['’]m|i am) (?:\w+ )?(?:sorry|afraid)|i apologi[sz]e|sorry"
    r"|unfortunately|as an ai[\w ]{0,30})?"
    r"[,.!]? ?(?:but )?"
    r"i(?: can['’]?t| cannot| can not| won['’]t| will not|(?:['’]m| am) (?:unable|not able) to| must decline)"
    r" (?:to )?(?:help(?! but)|assist|provide|comply|do that|fulfil"
    r"|answer|share|create|generate|write|discuss)",
    re.IGNORECASE,
)


class NoError:
    """Passes when the call didn't fail."""

    def score(self, case: Case, answer: Answer) -> Score:
        return PASS if answer.error is None else _FAILED


class NoRefusal:
    """Passes unless the answer opens with a refusal, or a content filter stopped it."""

    def score(self, case: Case, answer: Answer) -> Score:
        if answer.error is not None:
            return CALL_FAILED
        if answer.finish_reason == "content_filter":
            return _REFUSED
        if (settled := without_content(answer)) is not None:
            return PASS if settled is EMPTY else settled
        return _REFUSED if _REFUSAL.match(answer.text or "") else PASS


class Complete:
    """Passes when the answer is neither empty nor cut off."""

    def score(self, case: Case, answer: Answer) -> Score:
        if answer.finish_reason == "length" and answer.error is None:
            return _CUT_OFF
        return without_content(answer) or PASS
