"""How a fall shows in the answers: as errors of one kind, cut-off answers or a wrong format."""

from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from driftline.stats.paired import unpaired
from driftline.store.samples import Scored
from driftline.traces.errors import KINDS
from driftline_evaluators.core import UNREADABLE
from driftline_evaluators.rules import request, structure, tools

SYMPTOMS = KINDS | {
    "cut_off": "answers that were cut off",
    "empty": "empty answers",
    "refused": "refusals",
    "unfinished": "requests that ended without an answer",
    "wrong_form": "answers that are not in the expected form",
    "not_json": "answers that are not JSON",
    "off_schema": "answers that don't fit the schema",
    "unknown_tool": "calls of undeclared tools",
    "bad_arguments": "tool calls with bad arguments",
}
# Other reasons may quote a text, and an incident outlives those.
_BY_REASON = {
    request.NO_ANSWER.reason: "unfinished",
    UNREADABLE.reason: "wrong_form",
    structure.NO_JSON.reason: "not_json",
    structure.OFF_SCHEMA.reason: "off_schema",
    tools.UNDECLARED.reason: "unknown_tool",
    tools.NOT_AN_OBJECT.reason: "bad_arguments",
    tools.UNFIT.reason: "bad_arguments",
}
_OF_THE_LOSS, _UNKNOWN_AT_MOST = 1 / 3, 0.2


class Symptom(Struct, frozen=True):
    """The share of the scored samples that show it."""

    kind: str
    before: float
    after: float


def symptoms_of(before: Sequence[Scored], since: Sequence[Scored]) -> list[Symptom]:
    """Of the served model's scores: those that each hold a third of the loss, the largest first."""
    old, new = ([scored for scored in group if scored.value is not None] for group in (before, since))
    if not (old and new) or (loss := fmean(map(_lost, new)) - fmean(map(_lost, old))) <= 0:
        return []
    found = []
    for kind in _comparable(old) & {_kind_of(scored) for scored in new}:
        shown = [[float(_kind_of(scored) == kind) for scored in group] for group in (old, new)]
        lost = unpaired(*([_lost(s) * (_kind_of(s) == kind) for s in group] for group in (old, new)))
        # A one-token classifier is always cut off, whether it is right or wrong.
        rise = unpaired(*shown)
        if min(lost.effect, rise.effect) >= _OF_THE_LOSS * loss and min(lost.z, rise.z) > 3:
            found.append(Symptom(kind, *map(fmean, shown)))
    return sorted(found, key=lambda symptom: (symptom.before - symptom.after, symptom.kind))


def _lost(scored: Scored) -> float:
    return 1 - (scored.value or 0.0)


def _kind_of(scored: Scored) -> str | None:
    """An answer that was cut off is no JSON either, and the cut says more."""
    return scored.facts.symptom or _BY_REASON.get(scored.reason)


def _comparable(old: Sequence[Scored]) -> set[str]:
    """The kinds whose earlier share is known. Format 1 kept no symptom, and reasons go with the text."""
    failed = [scored for scored in old if _lost(scored)]
    most = _UNKNOWN_AT_MOST * len(failed)
    if sum(scored.facts.signalled and not scored.facts.symptom for scored in failed) > most:
        return set()
    erased = sum(not (scored.reason or scored.facts.symptom) for scored in failed)
    return SYMPTOMS.keys() - (_BY_REASON.values() if erased > most else ())
