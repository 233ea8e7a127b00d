"""The topics that an incident shows. Their words are read from the samples' text, and never stored."""

from collections.abc import Sequence

from msgspec import Struct

from driftline.drift.diagnosis.causes import UNKNOWN
from driftline.drift.diagnosis.inputs.evidence import Moved
from driftline.drift.incidents.incident import Incident
from driftline.store import Store
from driftline.store.topics import questions_of
from driftline.topics.naming import spelled


class TopicView(Struct, frozen=True):
    """`before` and `after` are its shares of the traffic. `samples` are the numbers of some of its samples.

    It has no `words` and no `samples` once their text is forgotten or has expired.
    """

    words: list[str]
    before: float
    after: float
    score_before: float | None
    score_after: float
    samples: list[int]
    fell: bool = False

    def in_words(self) -> str:
        name = f'questions with "{", ".join(self.words)}"' if self.words else "a topic without words"
        if self.fell:
            levels = f"from {self.score_before:.2f} to {self.score_after:.2f}"
            return f"{name} fell further than the rest, {levels}, in {self.after:.0%} of the samples"
        earlier = "" if self.score_before is None else f", from {self.score_before:.2f}"
        shares = f"went from {self.before:.0%} to {self.after:.0%} of the traffic"
        return f"{name} {shares}, and score {self.score_after:.2f}{earlier}"


class TopicViews:
    """Holds the words that it has read. Clear it when text leaves the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, tuple[Sequence[Moved], list[TopicView]]] = {}

    def clear(self) -> bool:
        """Return whether it held any."""
        held, self._known = self._known, {}
        return any(topic.samples for _, topics in held.values() for topic in topics)

    def of(self, incident: Incident) -> list[TopicView]:
        """Topics' shares always move a little, so beside another known cause those would only mislead.

        So would one that fell only in a second fall, under the date of the first.
        """
        grown, fallen = not {"traffic", *UNKNOWN}.isdisjoint(incident.causes), not incident.retriggered
        topics = incident.diagnosis.inputs.topics if incident.diagnosis.inputs else ()
        if not (shown := [topic for topic in topics if (fallen if topic.fell else grown)]):
            return []
        if self._known.get(incident.id, (None,))[0] != shown:
            self._known[incident.id] = shown, list(map(self._view, shown))
        return self._known[incident.id][1]

    def _view(self, topic: Moved) -> TopicView:
        questions = questions_of(self._store, topic.samples)
        words, samples = spelled(topic.features, list(questions.values())), [*questions]
        return TopicView(
            words, topic.before, topic.after, topic.score_before, topic.score_after, samples, topic.fell
        )
