"""An incident in words: what fell, from what to what, since when, in which slice, and what changed."""

from datetime import UTC, datetime

from driftline.config import SERVED
from driftline.drift.incident import Incident

_FIELDS = {"model": "the model", "release": "the release", "system_prompt": "the system prompt"}
_ENDINGS = {
    "recovered": "It has recovered.",
    "accepted": "The new level was accepted as normal.",
    "retired": "Its series is no longer watched.",
}


def describe(incident: Incident) -> str:
    whose = "" if incident.model == SERVED else f" of the control {incident.model}"
    where = f" in slice {incident.slice}" if incident.slice else ""
    digits = 2 if abs(incident.before - incident.after) >= 0.02 else 3
    since = f"trace {incident.began.id}"
    if incident.began.time is not None:
        since = f"{datetime.fromtimestamp(incident.began.time, UTC):%Y-%m-%d %H:%M} UTC ({since})"
    sentences = [
        f"{incident.evaluator}{whose} fell from {incident.before:.{digits}f} to {incident.after:.{digits}f}"
        f"{where} since {since}."
    ]
    for change in incident.changes:
        sentences.append(
            f"{_FIELDS[change.field].capitalize()} changed from {change.old or 'none'} to {change.new}."
        )
    if "unverified" in incident.causes:
        unchanged = "No new model name, release or system prompt explains it, and the" if not whose else "The"
        sentences.append(f"{unchanged} cause is unverified.")
    if not incident.confirmed:
        sentences.append("It was never confirmed." if incident.closed_by else "It is not confirmed yet.")
    if incident.closed_by:
        sentences.append(_ENDINGS[incident.closed_by])
    return " ".join(sentences)
