"""An incident in words: what fell, from what to what, since when, where, what changed, and the evidence."""

from collections.abc import Iterator

from driftline.clock import DAY
from driftline.config import SERVED
from driftline.drift.diagnosis.causes import BY_NAME
from driftline.drift.diagnosis.causes.release import Change
from driftline.drift.diagnosis.context import Context
from driftline.drift.diagnosis.facts import Cause, Finding
from driftline.drift.diagnosis.inputs.evidence import Evidence, Signal
from driftline.drift.diagnosis.settings import FIELDS
from driftline.drift.diagnosis.symptoms import SYMPTOMS
from driftline.drift.incidents.incident import Incident
from driftline.drift.incidents.recurring import LOOKED_BACK
from driftline.reports import words

_SIGNS = {
    "search_failed": "the search failed",
    "no_documents": "no documents",
    "score": "documents with an unusual top score",
    "unrelated": "{} with few of the question's words",
    "failed": "{} failed",
    "empty": "{} found nothing",
    "same": "{} gave one and the same result, numbers aside,",
}
_ENDINGS = {
    "recovered": "It has recovered.",
    "accepted": "The new level was accepted as normal.",
    "retired": "Its series is no longer watched.",
    "rolled_back": "It was rolled back.",
    "rolled_out": "It was rolled out, and the whole series fell.",
    "gone": "Its slice gets no more traffic.",
    "harmless": "It was harmless, and the new level is normal.",
}


def describe(incident: Incident) -> str:
    """It goes to webhooks and chats too, so it must quote nothing of a trace."""
    sentences = [headline(incident)]
    sentences += _where_it_shows(incident)
    sentences += [
        _change(change)
        for change in incident.changes
        if not (incident.canary and incident.canary.field == change.field)
    ]
    if incident.canary and incident.canary.alone and not incident.closed_by:
        sentences.append("It now has all of the traffic.")
    sentences += filter(None, (_sentence(BY_NAME[cause], incident) for cause in incident.causes))
    signals = [sign_of(f.signal) for f in incident.findings if f.signal and f.holds]
    sentences += [f"Seen: {'; '.join(signals)}."] if signals else []
    if not incident.causes:
        sentences.append("The diagnosis is under way.")
    if incident.fall not in (None, incident.name):
        sentences.append(f"It is part of {incident.fall}.")
    elif not incident.confirmed and incident.severity == "none":
        sentences.append("It was never confirmed." if incident.closed_by else "It is not confirmed yet.")
    elif usual := incident.usual:
        last, units = ("yesterday", "days") if usual.period == DAY else ("last week", "weeks")
        when = last if usual.times == 1 else f"in {usual.times} of the last {LOOKED_BACK} {units}"
        sentences.append(f"A like fall came at this time {when}, and passed by itself.")
        if not incident.closed_by:
            until = max(recurrence.until for recurrence in incident.recurrences)
            sentences.append(f"It is news if it deepens, or lasts beyond {words.moment(until)}.")
    elif incident.severity == "none" and not (incident.rose or incident.closed_by):
        sentences.append("It may be a passing spell, so it alerts only once it has lasted.")
    if incident.closed_by:
        sentences.append(_ENDINGS[incident.closed_by])
    return " ".join(sentences)


def _sentence(cause: Cause, incident: Incident) -> str:
    held = [finding for finding in incident.diagnosis.held if finding.cause == cause.name]
    return cause.qualified(held, incident.diagnosis.mended and not incident.closed_by) or cause.sentence


def _change(change: Change) -> str:
    return (
        f"The {FIELDS.get(change.field, change.field)} changed from {change.old or 'none'} to {change.new}."
    )


def _where_it_shows(incident: Incident) -> Iterator[str]:
    if route := incident.route:
        yield f"Most of it is in the calls to {route.model}, from {route.before:.2f} to {route.after:.2f}."
    if long := incident.long_inputs:
        levels = f"from {long.before:.2f} to {long.after:.2f}"
        yield f"Most of it is in inputs of over {long.over:,} characters, {levels}."
    if symptoms := incident.symptoms:
        shares = (f"{SYMPTOMS[s.kind]} in {s.after:.0%} of samples, from {s.before:.0%}" for s in symptoms)
        yield f"It shows as {'; '.join(shares)}."


def details(incident: Incident) -> list[str]:
    """One line for each test, those that hold first, and for what is known of the traffic."""
    findings = sorted(incident.findings, key=lambda finding: not finding.holds)
    lines = [_finding(finding) for finding in findings]
    lines += _questions(incident.diagnosis.inputs)
    unfinished = incident.diagnosis.phase == "tested" and not incident.diagnosis.is_tested
    reason = incident.diagnosis.no_anchors or (unfinished and "their test has not ended")
    if reason and "unverified" in incident.causes:
        lines.append(f"no anchors could tell: {reason}")
    return lines + (_context(incident.context, incident.slice) if incident.context else [])


def headline(incident: Incident) -> str:
    whose = "" if incident.model == SERVED else f" of the control {incident.model}"
    moved = "rose" if incident.rose or incident.measure != "score" else "fell"
    levels = words.movement(incident.measure, *incident.levels)
    when = None if incident.began.time is None else words.moment(incident.began.time)
    if canary := incident.canary:
        (finding,) = incident.diagnosis.conclusion.findings
        stable = f"{canary.field} {canary.stable}" if canary.stable else f"traffic with no {canary.field}"
        return (
            f"{incident.evaluator} is {incident.after:.2f} with {canary.field} {canary.name}, and "
            f"{incident.before:.2f} with {stable} beside it: {words.points(finding.effect)} points "
            f"({words.points_range(finding.lower, finding.upper)}) "
            f"since {when or f'trace {incident.began.id}'}."
        )
    if incident.anchored:
        verdict = incident.diagnosis.verdict
        found_by_test = verdict and verdict.run == incident.diagnosis.after_run
        since = f"on the anchors, in the {'test' if found_by_test else 'scheduled pass'} of {when}"
    else:
        since = f"since {when} (trace {incident.began.id})" if when else f"since trace {incident.began.id}"
    where = f" in slice {incident.slice}" if incident.slice else ""
    return f"{incident.evaluator}{whose} {moved} from {levels}{where} {since}."


def sign_of(signal: Signal) -> str:
    what = f"the tool {signal.tool}" if signal.tool else "a tool"
    if signal.sign == "unrelated":
        what = f"results of {what}" if signal.cause == "tool" else "documents"
    return f"{_SIGNS[signal.sign].format(what)} in {signal.after:.0%} of requests, from {signal.before:.0%}"


def _questions(inputs: Evidence | None) -> list[str]:
    if inputs and inputs.lost_history:
        return ["prompts hold less of their chats' earlier turns, though the last turns read as before"]
    if not (inputs and inputs.changed):
        return []
    if (change := inputs.familiar) is None:
        return ["the questions have changed, and nearly all are of a new kind"]
    points = f"{words.points(change.effect)} points ({words.points_range(change.lower, change.upper)})"
    return [f"the questions have changed; the familiar ones moved by {points} on {change.n:,} samples"]


def _finding(finding: Finding) -> str:
    name = f"control {finding.model}" if finding.cause == "control" else finding.cause
    if finding.pin_broke:
        return f"{name}: the pin of {finding.model} is broken"
    if finding.signal:
        return f"{name}: {sign_of(finding.signal)}"
    if finding.cause == "traffic" and finding.model is None:
        return "traffic: the fall is in the new kinds of question"
    if finding.input_changed:
        moved = f"{finding.model} moved too, by {words.points(finding.effect)} points"
        return f"{name}: {moved}, but the questions don't account for it, so look at what is added to them"
    if finding.effect is None:
        return f"{name}: {'holds' if finding.holds else 'not found'}"
    on = f"samples of {finding.model}" if finding.cause == "traffic" else "anchors"
    on = "pairs of samples" if finding.cause == "release" else on
    points = f"{words.points(finding.effect)} points ({words.points_range(finding.lower, finding.upper)})"
    return f"{name}: {'changed' if finding.holds else 'no change found'}, {points} on {finding.n:,} {on}"


def _context(context: Context, own_slice: str | None) -> list[str]:
    lines = [
        f"slice {drop.slice} fell from {drop.before:.2f} to {drop.after:.2f}, "
        f"which is {100 * drop.points:.1f} points of the mean"
        for drop in context.slices
        if drop.slice != own_slice
    ]
    for shift in context.shifts:
        if shift.what == "input_chars":
            lines.append(f"the median input went from {shift.before:,.0f} to {shift.after:,.0f} characters")
        else:
            whole = "slice" if own_slice else "traffic"
            lines.append(f"{shift.what} went from {shift.before:.0%} to {shift.after:.0%} of the {whole}")
    return lines
