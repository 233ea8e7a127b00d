"""Have the questions changed? Their words may show it, or a model that did not change and moved too."""

from collections.abc import Sequence

from msgspec.structs import replace

from driftline.config import SERVED
from driftline.drift.diagnosis.facts import Cause, Facts, Finding, Stage
from driftline.stats.intervals import Z_001, Z_01, Z_02
from driftline.stats.persistence import COLLAPSE

_MORE_SENSITIVE = 2.5


def _test(facts: Facts, held: Sequence[Finding]) -> list[Finding]:
    if facts.waiting:  # a harsher judge or a worse control would pass for harder traffic
        return []
    found = _other_model(facts, held)
    if facts.inputs and facts.inputs.explain:
        return [f for f in found if f.holds] or [Finding("traffic", None, True)]
    if _must_be_the_questions(facts):
        return found
    return [replace(f, holds=False, input_changed=f.holds) for f in found]


def _must_be_the_questions(facts: Facts) -> bool:
    """Whether a change of the input must be one of the questions.

    Harder questions can have the same words. Where the application adds nothing that varies and has not
    changed, they are all that is left. Otherwise a fault of the application looks just the same.
    """
    inputs = facts.inputs
    if inputs is None:
        return True
    if not inputs.varying:
        return inputs.changed or not facts.move.released
    all_new = inputs.changed and inputs.familiar is None
    return all_new and not (facts.move.released or inputs.signals)


def _other_model(facts: Facts, held: Sequence[Finding]) -> list[Finding]:
    """The newest look at which one moved too, or else the newest."""
    move, tests, found = facts.move, facts.tests, list[Finding]()
    changed, judge_changed = (
        {f.model for f in held if f.cause != "judge"},
        any(f.cause == "judge" for f in held),
    )
    # A control's own move shows the traffic's only when the anchors vouch for it.
    vouched = move.model in tests.answers and not facts.leans
    for look in facts.looks:
        able = [name for name in look.models if name != move.model or vouched]
        if not able:
            continue
        model = min(able, key=lambda name: (name in changed, name == SERVED))
        change, bar = look.models[model], Z_01 if held or move.released else Z_02
        if model in changed or judge_changed:
            offset = (tests.offsets if model in changed else tests.judged).get(model)
            if offset is None:
                continue
            change = change.less(offset)
            if model == move.model:  # its own trigger picked these samples for being extreme
                bar = Z_001
        holds = move.along(change.z) > (Z_001 if look.stage == Stage.EARLY else bar)
        if holds or not (found and found[0].holds):
            found = [Finding.of("traffic", model, change, holds)]
    return found


def _falls_short(facts: Facts) -> bool:
    """Hard questions cost a weaker model more, but hardly a collapse where they cost the others little."""
    move, inputs = facts.move, facts.inputs
    if move.model != SERVED or move.at_least < COLLAPSE or not facts.looks:
        return False
    if inputs and (inputs.explain or inputs.may_be_the_mix(move.at_least)):
        return False
    # An earlier look may have seen the worst of a burst.
    changes = [change.effect for look in facts.looks for change in look.models.values()]
    changes += [change.lower for change in facts.looks[-1].models.values()]
    return move.at_least > _MORE_SENSITIVE * -min(changes, default=-1)


_SENTENCE = "The traffic has changed: users ask other questions than they did."
CAUSE = Cause("traffic", 50, _SENTENCE, _test, falls_short=_falls_short)
