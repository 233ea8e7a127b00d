"""Keeps the anchors that open incidents show as examples, so that showing them waits for no step."""

from typing import NamedTuple

from msgspec.structs import replace

from driftline.drift.diagnosis.state import Diagnosis
from driftline.drift.examples import Example, examples_of
from driftline.drift.incidents.incident import Incident
from driftline.evalsets import Runs, Versions


class _Known(NamedTuple):
    diagnosis: Diagnosis
    evaluator: str
    basis: object
    brief: list[Example]


class OpenExamples:
    """One thread asks for the `brief` ones, and any for the `whole`."""

    def __init__(self, versions: Versions, runs: Runs) -> None:
        self._versions, self._runs = versions, runs
        self._known: dict[str, _Known] = {}

    def brief(self, incident: Incident) -> list[Example]:
        if incident.closed_by:
            self._known.pop(incident.name, None)
            return []
        diagnosis, evaluator = incident.diagnosis, incident.evaluator
        known, basis = self._known.get(incident.name), (diagnosis.worse, incident.causes)
        if known and known.basis == basis:
            found = known.brief
        else:
            found = examples_of(diagnosis, evaluator, self._versions, self._runs, 3, 300)
        self._known[incident.name] = _Known(replace(diagnosis), evaluator, basis, found)
        return found

    def whole(self, name: str) -> list[Example] | None:
        """All of them, uncut, by the diagnosis that `brief` last saw. None if it saw none."""
        known = self._known.get(name)
        if known is None:
            return None
        return examples_of(known.diagnosis, known.evaluator, self._versions, self._runs, None, None)

    def clear(self) -> None:
        self._known = {}
